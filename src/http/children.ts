import type { ChildProcess } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { WorkerOptions } from 'node:worker_threads';
import { patchChildProcess } from '../patches/child-process.ts';
import { guardFile, patchWorker } from '../patches/worker.ts';
import { refuseLateWork } from '../session/late-work.ts';
import { likelySession } from '../session/lost-context.ts';
import { scopes } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { perSession, runsInProgress } from '../session/session.ts';
import { once, shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { uuid } from '../support/uuid.ts';
import { PATH_TOKEN } from '../trace/credentials.ts';
import { OTHER_PROGRAM } from '../trace/gap-causes.ts';
import { bans } from './ban.ts';
import { withoutProviders } from './refusing-server.ts';
import { PROVIDER_PATTERNS } from './request.ts';

// Each worker thread, and each Node.js process, loads patches/child-guard.cjs, which talks to us through two
// files: one says whether a run is offline, and the other lists the child's model requests.

const SETTINGS = 'AGENT_MATCHERS_GUARD';

/** The flag among Node's own options, and not among its script's arguments. */
const PERMISSION_FLAG =
  /\bnode(\.exe)?["']?(\s+(-r|--require|--import)\s+[^\s-]\S*|\s+-\S+)*?\s+--(experimental-)?permission(?![\w-])/;

const state = shared('children', () => ({
  /** Absent until a run has started a child. */
  files: undefined as { modeFile: string; requestsFile: string } | undefined,
  /** The runs in progress, each with the number of requests that were listed before it. */
  runs: new Map<Session, number>(),
  /** How many of the listed requests a run or a test has answered for. */
  reported: 0,
  /** The ids of the runs that were cut off, whose late requests are to be expected. */
  cutOff: new Set<string | undefined>(),
  /** The processes that were started outside any run. Only those on Node.js have a guard. */
  fromOutside: new Set<ChildProcess>(),
}));

/** Makes the children that a run starts load the guard. */
export function guardChildren(): void {
  once('child-guard', () => {
    patchChildProcess({ isInRun: () => likelySession() !== undefined, envFor: processEnv, onOutsideRun });
    patchWorker(guardedWorkerOptions);
  });
}

function onOutsideRun(child: ChildProcess): void {
  state.fromOutside.add(child);
  child.once('close', () => state.fromOutside.delete(child));
}

/** A run's request may go to a server in a process without the guard, whose models we would not see. */
export function noteRequestToChild({ recorder }: Session): void {
  if (state.fromOutside.size > 0) recorder.noteChild();
}

/** Reports a request that an offline run's child has made while no run was in progress. */
export function reportLateChildren(): void {
  if (state.runs.size > 0) return;
  const listed = requests();
  const late = listed.slice(state.reported).find(({ run }) => !state.cutOff.has(run));
  state.reported = listed.length;
  if (late) refuseLateWork(`A worker thread or another process made a model request to ${late.path}`);
}

/** Counts every child's model requests against a run while it lasts, since a pool's worker may serve several runs. */
export function watchChildren(session: Session): void {
  reportLateChildren();
  state.runs.set(session, requests().length);
  writeMode();
  session.onSeal('read', () => {
    const listed = requests();
    const path = listed[state.runs.get(session) as number]?.path;
    state.reported = listed.length;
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

function processEnv(env: NodeJS.ProcessEnv, command: unknown[]): NodeJS.ProcessEnv {
  const [guarded, owner] = [guardedEnv(env, command), likelySession()];
  const isNode = /(^|[\\/])node(\.exe)?$/.test(String(command[0]));
  if (owner && !isOffline(owner) && !isNode) owner.recorder.noteGap(OTHER_PROGRAM);
  return owner && isOffline(owner) && state.files
    ? withoutProviders(guarded, idOf(owner), state.files.requestsFile)
    : guarded;
}

function guardedEnv(env: NodeJS.ProcessEnv, command: unknown[]): NodeJS.ProcessEnv {
  const variables = { ...env, [SETTINGS]: settings() };
  const flags = [env.NODE_OPTIONS ?? '', `--require ${JSON.stringify(guardFile())}`];
  // Node's permission model would keep the guard from its files.
  if ([command.join(' '), `node ${env.NODE_OPTIONS}`].some((line) => PERMISSION_FLAG.test(line))) {
    const files = join(dirname(state.files?.modeFile ?? ''), '*');
    for (const flag of [`read=${guardFile()}`, `read=${files}`, `write=${files}`])
      flags.push(JSON.stringify(`--allow-fs-${flag}`));
  }
  return { ...variables, NODE_OPTIONS: flags.join(' ').trim() };
}

/** What the guard needs to know in a child that starts now. That of an offline run stays refused once the run has ended. */
function settings(): string {
  const session = scopes.getStore()?.session;
  for (const { recorder } of session && !session.hasEnded ? [session] : runsInProgress) recorder.noteChild();
  const owner = likelySession();
  if (!state.files) {
    const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    state.files = { modeFile: join(folder, 'mode'), requestsFile: join(folder, 'requests') };
    writeFileSync(state.files.requestsFile, '');
    writeMode();
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  }
  return JSON.stringify({
    ...state.files,
    run: owner && idOf(owner),
    isOffline: owner && isOffline(owner),
    ...PROVIDER_PATTERNS,
    pathToken: PATH_TOKEN.source,
  });
}

const idOf = perSession('id-for-children', ({ signal }) => {
  const id = uuid();
  if (signal.aborted) state.cutOff.add(id);
  else signal.addEventListener('abort', () => state.cutOff.add(id), { once: true });
  return id;
});

/** Whether children must reach no model. A run with stubs counts, since a child's model could call a stubbed tool. */
function isOffline(session: Session): boolean {
  return session.isGuarded || bans.size > 0;
}

function writeMode(): void {
  if (!state.files) return;
  const runs = [...state.runs.keys()];
  writeFileSync(state.files.modeFile, runs.some(isOffline) ? 'offline' : runs.length > 0 ? 'live' : 'idle');
}

function requests(): { run?: string; path: string }[] {
  const lines = state.files ? readFileSync(state.files.requestsFile, 'utf8').split('\n') : [];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
