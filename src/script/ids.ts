import { SCRIPTED_ID_PREFIX } from '../trace/names.ts';

/** Like a provider's ids, these never repeat. LangGraph would take a repeat for what an earlier run left in its state. */
export function newId(): string {
  // Node.js draws the entropy for many UUIDs at once, which is far quicker than `randomBytes` for each id.
  const uuid = process.getBuiltinModule('node:crypto').randomUUID();
  return SCRIPTED_ID_PREFIX + uuid.slice(0, 8) + uuid.slice(-8);
}
