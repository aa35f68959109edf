import { FORMATS, TOKENS } from './formats.ts';

export const KEY = 'sk-witness-0123456789abcdef';
export const SECRET = 'SECRET-4417-0093';
export const MARKER = /marker_\w+_end/g;

/** What really happens in one run: the plan that the models follow, and the logs of the provider and of the tools. */
export class World {
  /** The bodies of the requests that reached the provider. */
  requests = [];
  /** Each run of a tool's body: { name, input, start, end, output, hasFailed, requestsBefore }. */
  bodies = [];
  toolNames = new Set();
  tokens = 0;
  hasModelFailed = false;
  /** The plan holds a turn that only the wire can express, or that not even a script over HTTP can. */
  needsHttp = false;
  needsProvider = false;
  #turns = new Map();
  #lastTurns = new Map();
  #markers = 0;
  #tick = 0;
  #formats;

  constructor(url, format, formats = FORMATS) {
    this.#formats = formats;
    this.url = url;
    this.format = format;
  }

  /** A text that occurs nowhere else. If it crosses the wire, as it is or in base64, `toHavePrompted` must find it. */
  text(label = 'text') {
    return `marker_${label}_${++this.#markers}_end`;
  }

  /** The instructions by which the provider knows an agent. A request with none is from `other`. */
  instructions(agent) {
    return `You are the ${agent}. ${this.text('instructions')}`;
  }

  /**
   * Adds turns for an agent, which answers "Done." once it has none left. A turn is what a script takes (text,
   * { tool, input }, a list of calls, { output }, { error: { status } }), or { text, finish: 'length' | 'content_filter' },
   * or { items, text } with parts in the format's own terms, or a function of { tools } that gives a script's turn.
   */
  plan(agent, ...turns) {
    this.#add(this.#turns, agent, turns);
  }

  /** The same, for turns that must follow those of any other feature, such as a handoff or the answer. */
  planLast(agent, ...turns) {
    this.#add(this.#lastTurns, agent, turns);
  }

  /** A tool's body, which logs its own runs. It has failed if it throws, or returns MCP's `isError`. */
  body(name, execute = () => `Found ${this.text('result')}`) {
    this.toolNames.add(name);
    return async (input, ...rest) => {
      const entry = this.ranTool(name, input);
      try {
        entry.output = await execute(input, ...rest);
        entry.hasFailed = entry.output?.isError === true;
        return entry.output;
      } catch (error) {
        entry.hasFailed = true;
        throw error;
      } finally {
        entry.end = ++this.#tick;
      }
    };
  }

  /** Logs a run of a tool. For one that runs at the provider, give its turn `ran: [{ name, input, hasFailed }]`. */
  ranTool(name, input, hasFailed = false) {
    const start = ++this.#tick;
    const entry = {
      name,
      input: structuredClone(input),
      start,
      end: start,
      hasFailed,
      requestsBefore: this.requests.length,
    };
    this.bodies.push(entry);
    return entry;
  }

  /** The plan as a script. */
  get script() {
    return { '*': ({ messages, tools }) => this.#next(JSON.stringify(messages), tools) };
  }

  /** Answers a request as the provider would. */
  respond({ url, body, raw }, response) {
    const path = url.split('?')[0];
    const format = Object.values(this.#formats).find((other) => other.path.test(path));
    const id = `r${this.requests.push(body)}`;
    const tools = [...JSON.stringify(body?.tools ?? []).matchAll(/"name":"([^"]+)"/g)].map(([, name]) => name);
    const given = format ? this.#next(raw, tools) : { error: { status: 404 } };
    const turn = typeof given === 'string' ? { text: given } : Array.isArray(given) ? { calls: given } : given;
    this.hasModelFailed ||= Boolean(turn.error ?? turn.finish);
    if (turn.error) {
      response.writeHead(turn.error.status, {
        'content-type': 'application/json',
        'retry-after-ms': '1',
        'retry-after': '0',
      });
      return void response.end(
        JSON.stringify({
          type: 'error',
          error: { type: 'api_error', code: turn.error.status, status: 'INTERNAL', message: 'Down' },
        }),
      );
    }
    const calls = (turn.calls ?? (turn.tool ? [turn] : [])).map(({ tool, input = {} }, index) => ({
      id: `call_${id}_${index}`,
      name: tool,
      json: JSON.stringify(input),
    }));
    const text = 'output' in turn ? JSON.stringify(turn.output) : (turn.text ?? '');
    const reply = { id, text, calls, finish: turn.finish, items: turn.items ?? [] };
    this.tokens += TOKENS;
    for (const { name, input, hasFailed } of turn.ran ?? []) this.ranTool(name, input, hasFailed).isHosted = true;
    if (!body.stream && !path.includes(':stream')) return format.body(reply);
    const lines = format
      .events(reply)
      .map(
        ({ event, data }) =>
          `${event ? `event: ${event}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`,
      );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(lines.join(''));
  }

  #add(plans, agent, turns) {
    plans.set(agent, [...(plans.get(agent) ?? []), ...turns]);
    this.needsHttp ||= turns.some((turn) => turn.error);
    this.needsProvider ||= turns.some((turn) => turn.finish ?? turn.items);
  }

  #next(prompt, tools) {
    const agent = /You are the (\w+)\./.exec(prompt)?.[1] ?? 'other';
    const turn = this.#turns.get(agent)?.shift() ?? this.#lastTurns.get(agent)?.shift() ?? 'Done.';
    return typeof turn === 'function' ? turn({ tools }) : turn;
  }
}
