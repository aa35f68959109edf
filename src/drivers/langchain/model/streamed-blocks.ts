import { scopes } from '../../../session/scope.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { intercept, ownerOf } from '../../../support/intercept.ts';
import { type Fields, isObject } from '../../../trace/values.ts';
import { ANTHROPIC } from '../private-api.ts';
import type { ChatModel } from '../types.ts';

const blocksByStep = new WeakMap<StepRecorder, Fields[]>();

/** The content blocks that Anthropic streamed in this step, once. */
export function streamedBlocks(step: StepRecorder): Fields[] | undefined {
  const blocks = blocksByStep.get(step);
  blocksByStep.delete(step);
  return blocks?.filter(isObject);
}

/** `ChatAnthropic` drops the blocks of most hosted tools from a stream, so we read them from the client's own events. */
export function keepStreamedBlocks(model: ChatModel): void {
  if (!('anthropicApiKey' in model)) return;
  const owner = ownerOf(model, 'createStreamWithRetry') ?? ANTHROPIC.missing('createStreamWithRetry');
  intercept(owner, 'createStreamWithRetry', (proceed, args) => {
    const step = scopes.getStore()?.modelCall?.step;
    const stream = proceed(...args) as Promise<AsyncIterable<Fields>>;
    return step ? stream.then((events) => observed(events, step)) : stream;
  });
}

function observed(stream: AsyncIterable<Fields>, step: StepRecorder): AsyncIterable<Fields> {
  const blocks: Fields[] = [];
  blocksByStep.set(step, blocks);
  intercept(stream, Symbol.asyncIterator, async function* (iterate) {
    for await (const event of { [Symbol.asyncIterator]: iterate } as AsyncIterable<Fields>) {
      const { content_block: started, delta } = event;
      const index = Number(event.index);
      if (isObject(started)) blocks[index] = { ...started };
      const block = blocks[index];
      if (block && isObject(delta) && delta.partial_json)
        block.input = `${typeof block.input === 'string' ? block.input : ''}${delta.partial_json}`;
      yield event;
    }
  });
  return stream;
}
