import { callId } from '../../conformance/frameworks/brain.ts';

/** A model of specification v2, which ai 5 takes. */
export function modelV2(brain) {
  const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
  const doGenerate = async ({ prompt }) => {
    const reply = await brain(prompt.filter(({ role }) => role === 'tool').length);
    if (typeof reply === 'string')
      return { content: [{ type: 'text', text: reply }], finishReason: 'stop', usage, warnings: [] };
    const call = {
      type: 'tool-call',
      toolCallId: callId(),
      toolName: reply.tool,
      input: JSON.stringify(reply.input ?? {}),
    };
    return { content: [call], finishReason: 'tool-calls', usage, warnings: [] };
  };
  const doStream = async (options) => {
    const {
      content: [part],
      finishReason,
    } = await doGenerate(options);
    const text = ['start', 'delta', 'end'].map((stage) => ({ type: `text-${stage}`, id: 't', delta: part.text }));
    return {
      stream: ReadableStream.from([...(part.type === 'text' ? text : [part]), { type: 'finish', finishReason, usage }]),
    };
  };
  return { specificationVersion: 'v2', provider: 'own', modelId: 'own', supportedUrls: {}, doGenerate, doStream };
}
