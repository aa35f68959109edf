import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scopes } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { intercept } from '../support/intercept.ts';
import { shared } from '../support/shared.ts';
import { UsageError } from '../support/usage-error.ts';
import { isPlainObject } from '../trace/values.ts';
import { bans } from './ban.ts';
import { PROVIDER_PATTERNS } from './request.ts';

// No hook reaches into a worker thread or another process. So each one that a run starts loads child-guard.cjs, which
// talks to us through two files: one says whether a run is offline, and the other lists its model requests.

type Variables = Record<string, string | undefined>;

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
    return proceed({ ...options, envPairs: Object.entries(guarded(env)).map((pair) => pair.join('=')) });
  });
  for (const method of ['spawnSync', 'execSync', 'execFileSync'])
    intercept(processes, method, (proceed, args) => proceed(...withGuard(args)));
  const construct: ProxyHandler<typeof threads.Worker>['construct'] = (Worker, args, target) =>
    Reflect.construct(Worker, withGuard(args), target);
  Reflect.set(threads, 'Worker', new Proxy(threads.Worker, { construct }));
  syncBuiltinESMExports();
}

/** Holds a run to what guarded children do while it lasts. A pool's worker may serve other runs than the one that started it. */
export function watchChildren(session: Session): void {
  state.runs.set(session, requests().length);
  writeMode();
  session.beforeSeal.push(() => {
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
  const scope = scopes.getStore();
  if (!scope) return args;
  const options = args.find(isPlainObject) ?? {};
  if (typeof options.env === 'symbol') {
    scope.session.recorder.noteUnobserved('A worker thread shares its environment, so its requests cannot be watched.');
    return args;
  }
  return [
    ...args.filter((arg) => arg != null && arg !== options),
    { ...options, env: guarded((options.env ?? process.env) as Variables) },
  ];
}

function guarded(env: Variables): Variables {
  scopes.getStore()?.session.recorder.noteChild();
  if (!state.files) {
    const folder = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
    state.files = { modeFile: join(folder, 'mode'), requestsFile: join(folder, 'requests') };
    writeFileSync(state.files.requestsFile, '');
    writeMode();
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  }
  const guard = JSON.stringify(fileURLToPath(new URL('./child-guard.cjs', import.meta.url)));
  return {
    ...env,
    NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} --require ${guard}`.trim(),
    AGENT_MATCHERS_GUARD: JSON.stringify({ ...state.files, ...PROVIDER_PATTERNS }),
  };
}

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
