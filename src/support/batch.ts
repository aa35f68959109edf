import { AsyncLocalStorage } from 'node:async_hooks';
import { shared } from './shared.ts';

/** Many runs in a row, such as trials, which may put off writing a file that they share. */
export interface Batch {
  isOpen: boolean;
  /** By path. Each is flushed when the batch ends. */
  files: Map<string, { flush(): Promise<void> }>;
}

const batches = shared('batches', () => new AsyncLocalStorage<Batch>());

export function currentBatch(): Batch | undefined {
  const batch = batches.getStore();
  return batch?.isOpen ? batch : undefined;
}

export async function inBatch<Result>(work: () => Promise<Result>): Promise<Result> {
  if (currentBatch()) return work();
  const batch: Batch = { isOpen: true, files: new Map() };
  try {
    return await batches.run(batch, work);
  } finally {
    batch.isOpen = false;
    await Promise.all([...batch.files.values()].map((file) => file.flush()));
  }
}
