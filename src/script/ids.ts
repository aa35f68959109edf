import { SCRIPTED_ID_PREFIX } from '../trace/names.ts';

/** Like a provider's ids, these never repeat. LangGraph would take a repeat for what an earlier run left in its state. */
export function newId(): string {
  return SCRIPTED_ID_PREFIX + process.getBuiltinModule('node:crypto').randomBytes(8).toString('hex');
}
