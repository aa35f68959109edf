import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { WorkerOptions } from 'node:worker_threads';
import type { Scope } from '../session/scope.ts';
import { scopes } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { perSession } from '../session/session.ts';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { uuid } from '../support/uuid.ts';
import { messageOf } from '../trace/capture.ts';
import { isObject, isPlainObject } from '../trace/values.ts';
import { bans } from './ban.ts';
import { PROVIDER_PATTERNS } from './request.ts';

// No hook reaches into a worker thread or another process. So each one that a run starts loads child-guard.cjs, which
// talks to us through two files: one says whether a run is offline, and the other lists its model requests.

type Variables = Record<string, string | undefined>;

type WorkerArguments = [file?: unknown, options?: WorkerOptions];

const SETTINGS = 'AGENT_MATCHERS_GUARD';

const state = shared('children', () => ({
  isHooked: false,
  /** Absent until a run has started a child. */
  files: undefined as { modeFile: string; requestsFile: string } | undefined,
  /** The runs in progress, each with the number of requests that were listed before it. */
  runs: new Map<Session, number>(),
}));

/** Makes the children that a run starts load the guard. */
export function guardChildren(): void {
  if (state.isHooked) return;
  state.isHooked = true;
  const processes = process.getBuiltinModule('node:child_process');
  const threads = process.getBuiltinModule('node:worker_threads');
  intercept(processes.ChildProcess.prototype, 'spawn', (proceed, [options]) => {
    if (!scopes.getStore()) return proceed(options);
    const env = Object.fromEntries((options.envPairs ?? []).map((pair: string) => pair.split(/=(.*)/s)));
    const envPairs = Object.entries(guarded(env, options.args)).map((pair) => pair.join('='));
    return proceed({ ...options, envPairs });
  });
  for (const method of ['spawnSync', 'execSync', 'execFileSync'])
    intercept(processes, method, (proceed, args) => proceed(...withGuard(args)));
  const construct: ProxyHandler<typeof threads.Worker>['construct'] = (Worker, args, target) =>
    scopes.getStore()
      ? startWorker(args as WorkerArguments, (given) => Reflect.construct(Worker, given, target))
      : Reflect.construct(Worker, args, target);
  Reflect.set(threads, 'Worker', new Proxy(threads.Worker, { construct }));
  syncBuiltinESMExports();
}

/** Holds a run to what guarded children do while it lasts. A pool's worker may serve other runs than the one that started it. */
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

/** The arguments of a function whose options, with their `env`, come last. */
function withGuard(args: unknown[]): unknown[] {
  if (!scopes.getStore()) return args;
  const options = args.find(isPlainObject) ?? {};
  const others = args.filter((arg) => arg != null && arg !== options);
  return [...others, { ...options, env: guarded((options.env ?? process.env) as Variables, others) }];
}

function startWorker([file, options = {}]: WorkerArguments, start: (args: unknown[]) => object): object {
  const { env = process.env, execArgv } = options;
  const startWithout = (flags: string[]): object => {
    const isKept = (flag: string): boolean => !flags.includes(flag);
    if (typeof env !== 'symbol') {
      const NODE_OPTIONS = env.NODE_OPTIONS?.split(' ').filter(isKept).join(' ');
      return start([file, { ...options, env: guarded({ ...env, NODE_OPTIONS }) }]);
    }
    // A worker that shares the environment has no variables of its own.
    process.getBuiltinModule('node:worker_threads').setEnvironmentData(SETTINGS, settings());
    const own = execArgv ?? process.execArgv.filter(isKept);
    return start([file, { ...options, execArgv: [...own, '--require', guardFile()] }]);
  };
  try {
    return startWithout([]);
  } catch (error) {
    // Node.js refuses flags for the whole process once they are passed, though a worker inherits them if they are not.
    if (!isObject(error) || error.code !== 'ERR_WORKER_INVALID_EXEC_ARGV') throw error;
    return startWithout(messageOf(error).match(/--[^\s,]+/g) ?? []);
  }
}

function guardFile(): string {
  return fileURLToPath(new URL('./child-guard.cjs', import.meta.url));
}

/** `command` is looked at for the flag with which Node.js would keep the guard from its files. */
function guarded(env: Variables, command: unknown[] = []): Variables {
  const variables = { ...env, [SETTINGS]: settings() };
  const flags = [env.NODE_OPTIONS ?? '', `--require ${JSON.stringify(guardFile())}`];
  if (/--(experimental-)?permission\b/.test(`${command} ${env.NODE_OPTIONS}`)) {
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

/** A child's model could call a stubbed tool too. */
function isOffline({ replies, replayer, stubs }: Session): boolean {
  return replies !== undefined || replayer !== undefined || stubs.areInForce || bans.size > 0;
}

function writeMode(): void {
  if (!state.files) return;
  const runs = [...state.runs.keys()];
  const isRefused = runs.some((session) => isOffline(session));
  writeFileSync(state.files.modeFile, isRefused ? 'offline' : runs.length > 0 ? 'live' : 'idle');
}

function requests(): string[] {
  return state.files ? readFileSync(state.files.requestsFile, 'utf8').split('\n').slice(0, -1) : [];
}
