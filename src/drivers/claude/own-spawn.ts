// An app's `spawnClaudeCodeProcess` may start Claude Code on another machine, where no script holds. Only the options of a
// query show that in time, and the SDK shows those as it reads one that apps seldom set from its own copy of them.
import { patchObjectPrototype } from '../../patches/object-prototype.ts';
import { likelySession } from '../../session/lost-context.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { installedVersion } from '../../support/locate.ts';
import { at } from '../../trace/values.ts';
import { api } from './private-api.ts';
import { launches } from './query.ts';

const OPTION = 'spawnClaudeCodeProcess';
const ELSEWHERE = `${OPTION} started no process on this machine`;

export function watchOwnSpawn(): void {
  if (installedVersion(api.name) === undefined) return;
  patchObjectPrototype(['resumeSessionAt', 'permissionPromptToolName'], (options) => {
    if (Object.hasOwn(options, OPTION)) intercept(options, OPTION, checkSpawn);
  });
}

const checkSpawn: Interceptor = (proceed, args) => {
  const [session, before] = [likelySession(), launches.count];
  const child = proceed(...args);
  if (!session || launches.count > before) return child;
  if (!session.isGuarded) {
    session.recorder.noteUnobserved(`${ELSEWHERE}.`);
    return child;
  }
  if (typeof at(child, 'kill') === 'function') (child as { kill(signal: string): unknown }).kill('SIGTERM');
  return session.refuse(
    `${ELSEWHERE}, so no script or stub can hold. No prompt was sent. Leave that option out in tests.`,
  );
};
