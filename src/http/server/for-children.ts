// The server for the children of a test file. It starts with the first of them.
import { fileURLToPath } from 'node:url';
import { unpatchedWorker } from '../../patches/worker.ts';
import { scopes } from '../../session/scope.ts';
import { UsageError } from '../../support/usage-error.ts';
import { newToken } from './addresses.ts';
import type { Listening, Receiver } from './listen.ts';

/** Where the thread's shared array has each value. */
const SLOTS = { mode: 0, relayPort: 1, reportPort: 2 };
const MODES = { idle: 0, live: 1, offline: 2 };
const START_TIMEOUT_MS = 30_000;

/** A model request that no run could answer: one of a child without a run, of one that blocks ours, or past the guard's `fetch`. */
export interface Report {
  kind: 'ask' | 'blocking' | 'http2' | 'undici';
  /** The token of the run that started the child. */
  run: string;
  path: string;
}

export class ChildServer {
  readonly #threads = process.getBuiltinModule('node:worker_threads');
  readonly #state = new Int32Array(new SharedArrayBuffer(12));
  readonly #token = newToken();
  readonly #channel = new this.#threads.MessageChannel();
  readonly #thread: import('node:worker_threads').Worker;
  readonly #receivers = new Map<string, Receiver>();
  #listening: Promise<Listening> | undefined;

  constructor() {
    const { port2: channel } = this.#channel;
    this.#thread = unpatchedWorker(fileURLToPath(new URL('./thread.cjs', import.meta.url)), {
      execArgv: [],
      env: {},
      workerData: { state: this.#state, token: this.#token, channel, slots: SLOTS, modes: MODES },
      transferList: [channel],
    });
    this.#thread.on('error', () => {}).unref();
    if (Atomics.wait(this.#state, SLOTS.reportPort, 0, START_TIMEOUT_MS) === 'timed-out')
      throw new UsageError('agent-matchers could not listen on loopback for the model requests of a child process.');
  }

  /** What the runs in progress mean for a child that has none of its own. */
  set mode(mode: keyof typeof MODES) {
    Atomics.store(this.#state, SLOTS.mode, MODES[mode]);
  }

  /** The URL below which a guard reports requests. */
  get reportUrl(): string {
    return `http://127.0.0.1:${this.#state[SLOTS.reportPort]}/${this.#token}`;
  }

  /** Gives the base URL whose requests go to `receiver`. */
  receiveAt(token: string, receiver: Receiver): string {
    this.#receivers.set(token, receiver);
    this.#listening ??= scopes.exit(async () => {
      const listening = await (await import('./listen.ts')).listen(0, (given) => this.#receivers.get(given));
      this.#channel.port1.postMessage(listening.port);
      return listening;
    });
    return `http://127.0.0.1:${this.#state[SLOTS.relayPort]}/${token}`;
  }

  /** The reports since the last call. Each is here before its child has a response. */
  takeReports(): Report[] {
    const received = this.#threads.receiveMessageOnPort(this.#channel.port1);
    return received ? [received.message, ...this.takeReports()] : [];
  }

  async stop(): Promise<void> {
    await Promise.all([this.#thread.terminate(), this.#listening?.then(({ close }) => close())]);
  }
}
