import { MockLanguageModelV3 } from 'ai/test';

/** Stands for a provider's model. A scripted run must never get here. */
export function unreachableModel() {
  const refuse = async () => {
    throw new Error('The real model was reached');
  };
  return new MockLanguageModelV3({ doGenerate: refuse, doStream: refuse });
}

let lastCallId = 0;

/** A team's own model. A reply is text, an Error, `{ tool, input }`, a list of those, or a function that gives one. */
export function ownModel(...replies) {
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
  let position = 0;
  const next = async (options) => {
    const entry = replies[Math.min(position++, replies.length - 1)];
    const reply = typeof entry === 'function' ? await entry(options) : entry;
    if (reply instanceof Error) throw reply;
    if (typeof reply === 'string')
      return { content: [{ type: 'text', text: reply }], finishReason: { unified: 'stop' }, usage };
    const content = [reply].flat().map(({ tool: toolName, input = {}, id = `own_${++lastCallId}` }) => ({
      type: 'tool-call',
      toolCallId: id,
      toolName,
      input: JSON.stringify(input),
    }));
    return { content, finishReason: { unified: 'tool-calls' }, usage };
  };
  return new MockLanguageModelV3({
    doGenerate: async (options) => ({ ...(await next(options)), warnings: [] }),
    async doStream(options) {
      const { content, ...ending } = await next(options);
      const parts = content.flatMap((part) =>
        part.type === 'text'
          ? [
              { type: 'text-start', id: 't' },
              { type: 'text-delta', id: 't', delta: part.text },
              { type: 'text-end', id: 't' },
            ]
          : part,
      );
      return { stream: ReadableStream.from([...parts, { type: 'finish', ...ending }]) };
    },
  });
}
