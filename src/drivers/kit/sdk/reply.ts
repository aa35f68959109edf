import { usageIn } from '../../../http/formats/gateway.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { cutOffBy, sdkFinishReason } from '../../../trace/endings.ts';
import type { StreamPart } from './types.ts';

/**
 * Passes a model's stream on, and records its text, its tokens and its ending on the step. `onPart` gets each part once
 * it is recorded, and ahead of the framework.
 */
export function recordStream(
  stream: ReadableStream<StreamPart>,
  step: StepRecorder,
  onPart: (part: StreamPart) => void,
): ReadableStream<StreamPart> {
  const reader = stream.getReader();
  let text = '';
  let hasFailed = false;
  const fail = (error: unknown): void => {
    hasFailed = true;
    step.fail(error);
  };
  const record = (part: StreamPart): void => {
    if (part.type === 'text-delta') text += part.delta ?? '';
    if (part.type === 'error') fail(part.error);
    // A framework may run a call before the stream ends.
    if (part.type === 'tool-call' && !hasFailed) step.respond({ text });
    if (part.type === 'response-metadata') step.noteUsage(usageIn(part));
    if (part.type !== 'finish') return;
    const reason = sdkFinishReason(part.finishReason);
    if (reason === 'error' && !hasFailed) fail(new Error('The model ended its reply with an error'));
    if (hasFailed) step.noteUsage(usageIn(part));
    else step.respond({ text, ...usageIn(part), cutOff: cutOffBy(reason) });
  };
  return new ReadableStream({
    async pull(controller) {
      const { done, value: part } = await reader.read().catch((error: unknown) => {
        fail(error);
        throw error;
      });
      if (done && step.span.status === 'unfinished') step.respond({ text });
      if (done) return controller.close();
      record(part);
      onPart(part);
      controller.enqueue(part);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
