import { randomUUID } from 'node:crypto';

/** Like a provider's ids, these never repeat. LangGraph would take a repeat for what an earlier run left in its state. */
export function newId(): string {
  return randomUUID().replaceAll('-', '').slice(0, 24);
}
