import { uuid } from '../support/uuid.ts';
import { SCRIPTED_ID_PREFIX } from '../trace/names.ts';

/** Like a provider's ids, these never repeat. LangGraph would take a repeat for what an earlier run left in its state. */
export function newId(): string {
  const random = uuid();
  return SCRIPTED_ID_PREFIX + random.slice(0, 8) + random.slice(-8);
}
