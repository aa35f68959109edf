import { EventEmitter, on } from 'node:events';
import type { AdapterResult, AdapterStream } from './types.ts';

type Producer = (emit: (chunk: string) => void, signal: AbortSignal) => Promise<AdapterResult>;

/** Starts `produce` at once, so that `result` settles whether or not anyone reads. Leaving the loop early aborts it. */
export function textStream(produce: Producer, onChunk: ((chunk: string) => void) | undefined): AdapterStream {
  const controller = new AbortController();
  const events = new EventEmitter();
  const chunks = on(events, 'chunk', { close: ['end'] });
  let [hasText, isDone] = [false, false];
  const emit = (chunk: string): void => {
    if (isDone) return;
    hasText = true;
    events.emit('chunk', chunk);
    onChunk?.(chunk);
  };
  const result = produce(emit, controller.signal).then((finished) => {
    if (!hasText && finished.text !== '') emit(finished.text);
    return finished;
  });
  const finish = (): void => {
    isDone = true;
    events.emit('end');
  };
  result.then(finish, finish);

  async function* read(): AsyncGenerator<string> {
    try {
      for await (const [chunk] of chunks) yield chunk;
      await result;
    } finally {
      if (!isDone) controller.abort(new Error('The reader left the stream'));
    }
  }
  return Object.assign(read(), { result });
}
