import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { WorkerOptions } from 'node:worker_threads';
import { patchChildProcess } from '../patches/child-process.ts';
import { guardFile, patchWorker } from '../patches/worker.ts';
import { type Scope, scopes } from '../session/scope.ts';
import { perSession, type Session } from '../session/session.ts';
import { once, shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { uuid } from '../support/uuid.ts';
import { bans } from './ban.ts';
import { PROVIDER_PATTERNS } from './request.ts';

// Each worker thread or Node.js process that a run starts loads patches/child-guard.cjs, which talks to us through two
// files: one says whether a run is offline, and the other lists the child's model requests.

const SETTINGS = 'AGENT_MATCHERS_GUARD';

const state = shared('children', () => ({
  /** Absent until a run has started a child. */
  files: undefined as { modeFile: string; requestsFile: string } | undefined,
  /** The runs in progress, each with the number of requests that were listed before it. */
  runs: new Map<Session, number>(),
}));

/** Makes the children that a run starts load the guard. */
export function guardChildren(): void {
  once('child-guard', () => {
    patchChildProcess(guardedEnv);
    patchWorker(guardedWorkerOptions);
  });
}

/** Counts every child's model requests against a run while it lasts, since a pool's worker may serve several runs. */
export function watchChildren(session: Session): void {
  state.runs.set(session, requests().length);
  writeMode();
  session.onSeal('read', () => {
    const [path] = requests().slice(state.runs.get(session));
    state.runs.delete(session);
    writeMode();
    if (path === undefined) return;
    const subject = `A worker thread or another process made a model request to ${path}`;
    if (!isOffline(session)) return session.recorder.noteUnobserved(`${subject}.`);
    throw new UsageError(
      `${subject}, where no script, cassette or stub holds. It was not sent. Run that code in the test's own thread, or stub the tool that starts it.`,
    );
  });
}

function guardedWorkerOptions(options: WorkerOptions, refusedFlags: string[]): WorkerOptions {
  const { env = process.env, execArgv } = options;
  const isKept = (flag: string): boolean => !refusedFlags.includes(flag);
  if (typeof env !== 'symbol') {
    const NODE_OPTIONS = env.NODE_OPTIONS?.split(' ').filter(isKept).join(' ');
    return { ...options, env: guardedEnv({ ...env, NODE_OPTIONS }, []) };
  }
  // A worker that shares the environment has no variables of its own.
  process.getBuiltinModule('node:worker_threads').setEnvironmentData(SETTINGS, settings());
  return { ...options, execArgv: [...(execArgv ?? process.execArgv.filter(isKept)), '--require', guardFile()] };
}

function guardedEnv(env: NodeJS.ProcessEnv, command: unknown[]): NodeJS.ProcessEnv {
  const variables = { ...env, [SETTINGS]: settings() };
  const flags = [env.NODE_OPTIONS ?? '', `--require ${JSON.stringify(guardFile())}`];
  // Node's permission model would keep the guard from its files.
  if (/--(experimental-)?permission(?![\w-])/.test(`${command.join(' ')} ${env.NODE_OPTIONS}`)) {
    const files = join(dirname(state.files?.modeFile ?? ''), '*');
    for (const flag of [`read=${guardFile()}`, `read=${files}`, `write=${files}`])
      flags.push(JSON.stringify(`--allow-fs-${flag}`));
  }
  return { ...variables, NODE_OPTIONS: flags.join(' ').trim() };
}

/** What the guard needs to know in a child that the current run starts. */
function settings(): string {
  const { session } = scopes.getStore() as Scope;
  session.recorder.noteChild();
  if (!state.files) {
    const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    state.files = { modeFile: join(folder, 'mode'), requestsFile: join(folder, 'requests') };
    writeFileSync(state.files.requestsFile, '');
    writeMode();
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  }
  return JSON.stringify({ ...state.files, cutOffFile: cutOffFileOf(session), ...PROVIDER_PATTERNS });
}

/** A file that exists once an offline run has been cut off, so that the late work of its children stays refused. */
const cutOffFileOf = perSession('cut-off-file', (session) => {
  const file = `${state.files?.modeFile}-${uuid()}`;
  const mark = (): void => void (isOffline(session) && writeFileSync(file, ''));
  if (session.signal.aborted) mark();
  else session.signal.addEventListener('abort', mark, { once: true });
  return file;
});

/** Whether children must reach no model. A run with stubs counts, since a child's model could call a stubbed tool. */
function isOffline({ replies, replayer, stubs }: Session): boolean {
  return replies !== undefined || replayer !== undefined || stubs.areInForce || bans.size > 0;
}

function writeMode(): void {
  if (!state.files) return;
  const runs = [...state.runs.keys()];
  writeFileSync(state.files.modeFile, runs.some(isOffline) ? 'offline' : runs.length > 0 ? 'live' : 'idle');
}

function requests(): string[] {
  return state.files ? readFileSync(state.files.requestsFile, 'utf8').split('\n').slice(0, -1) : [];
}
