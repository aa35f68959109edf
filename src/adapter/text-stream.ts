import type { AdapterResult, AdapterStream } from './types.ts';

type Producer = (emit: (chunk: string) => void, signal: AbortSignal) => Promise<AdapterResult>;

/** Starts `produce` at once, so that `result` settles whether or not anyone reads. Leaving the loop early aborts it. */
export function textStream(produce: Producer, onChunk: ((chunk: string) => void) | undefined): AdapterStream {
  const controller = new AbortController();
  const chunks: string[] = [];
  let isDone = false;
  let wake = (): void => {};
  const emit = (chunk: string): void => {
    if (isDone) return;
    chunks.push(chunk);
    onChunk?.(chunk);
    wake();
  };
  const result = produce(emit, controller.signal).then((finished) => {
    if (chunks.length === 0 && finished.text !== '') emit(finished.text);
    return finished;
  });
  const finish = (): void => {
    isDone = true;
    wake();
  };
  result.then(finish, finish);

  async function* read(): AsyncGenerator<string> {
    try {
      for (let index = 0; index < chunks.length || !isDone; ) {
        if (index < chunks.length) yield chunks[index++] as string;
        else
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
      }
      await result;
    } finally {
      if (!isDone) controller.abort(new Error('The reader left the stream'));
    }
  }
  return Object.assign(read(), { result });
}
