import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { z } from 'zod';
import { oneIn } from './property.ts';

/**
 * A plan says what one agent's model will do: { agent, task, turns, next?, fails? }. A turn is a list of parallel
 * calls, each { tool, q, id, fails?, invalid? } or { sub: plan }. After its turns the model answers, fails, or hands
 * off to the plan `next`. With `alongside`, it does so in its last turn.
 */
export const TOOLS = ['search', 'save'];
export const QUERIES = ['a', 'b'];
const LEVELS = [['lead', 'planner', 'closer'], ['analyst', 'scout'], ['digger']];
export const AGENTS = LEVELS.flat();

export function plansFor({ hasHandoffs, rethrowsToolErrors, name }, hasInvalidCalls = true) {
  const deepest = name === 'createDeepAgent' ? 1 : 2;
  const toolCall = fc.record({
    tool: fc.constantFrom(...TOOLS),
    q: fc.constantFrom(...QUERIES),
    fails: oneIn(5),
    invalid: hasInvalidCalls ? oneIn(8) : fc.constant(false),
  });
  const planAt = (depth, agent) => {
    const subs = depth < deepest ? LEVELS[depth + 1].map((inner) => fc.record({ sub: planAt(depth + 1, inner) })) : [];
    const call = fc.oneof({ arbitrary: toolCall, weight: 3 }, ...subs);
    const turn = fc.array(call, { minLength: 1, maxLength: depth === 0 ? 3 : 2 });
    const later = hasHandoffs && depth === 0 ? LEVELS[0].slice(LEVELS[0].indexOf(agent) + 1) : [];
    return fc.record({
      agent: fc.constant(agent),
      turns: fc.array(turn, { maxLength: 2 }),
      next: fc.oneof(fc.constant(undefined), ...later.map((other) => planAt(0, other))),
      alongside: oneIn(2),
      fails: oneIn(8),
    });
  };
  return fc.noBias(planAt(0, 'lead')).map((plan) => settled(plan, !rethrowsToolErrors));
}

/** Numbers the calls. An error that ends the run cuts off parallel work wherever it is, so there it may only stand alone. */
function settled(root, survivesErrors) {
  let count = 0;
  const settle = ({ agent, turns, next, alongside, fails }, task, mayFail) => ({
    agent,
    task,
    turns: turns.map((calls) =>
      calls.map((call) => {
        const id = ++count;
        const isSafe = mayFail && (survivesErrors || calls.length === 1);
        if (call.sub) return { id, sub: settle(call.sub, `task-${id}`, isSafe) };
        return { ...call, id, fails: call.fails && isSafe, invalid: call.invalid && isSafe };
      }),
    ),
    ...(next ? { next: settle(next, task, mayFail), alongside: alongside && turns.length > 0 } : {}),
    fails: fails && mayFail && !next,
  });
  return settle(root, 'task-0', true);
}

export const everyPlanIn = (plan) => [
  plan,
  ...plan.turns.flat().flatMap(({ sub }) => (sub ? everyPlanIn(sub) : [])),
  ...(plan.next ? everyPlanIn(plan.next) : []),
];

/** A stretch of waits, in turns of the event loop. Unlike milliseconds, these do not depend on the machine's load. */
export const waits = fc.noBias(fc.array(fc.nat(12), { minLength: 7, maxLength: 7 }));

/**
 * A team's tools and models, which act out one plan at a time and keep their own log of it. The log is in the order in
 * which things ended.
 */
export class Cast {
  log = [];
  #plans = [];
  #steps = new Map();
  #waits = [];

  /** `words` go into each answer and each result. */
  constructor(framework, words = '') {
    this.framework = framework;
    this.words = words;
  }

  begin(plan, waits = [0]) {
    this.#plans = everyPlanIn(plan);
    this.#waits = waits;
    this.#steps = new Map();
    this.log = [];
  }

  /** One team that can follow any plan. */
  build(model) {
    const specOf = (name) => {
      const depth = LEVELS.findIndex((names) => names.includes(name));
      const later = this.framework.hasHandoffs && depth === 0 ? LEVELS[0].slice(LEVELS[0].indexOf(name) + 1) : [];
      return {
        name,
        ...(model && { model }),
        tools: Object.fromEntries(TOOLS.map((tool) => [tool, this.#tool(tool)])),
        subAgents: (LEVELS[depth + 1] ?? []).map(specOf),
        handoffs: later.map(specOf),
      };
    };
    return this.framework.build(specOf('lead'));
  }

  get script() {
    const delegate = this.framework.delegate ?? ((to, input) => ({ delegate: to, input }));
    return {
      '*': async ({ agent, input }) => {
        const { text, calls, handoff, fails } = await this.#reply(agent, input);
        if (fails) return { error: 'Overloaded' };
        const usage = { prompt: 10, completion: 5 };
        if (text) return { text, usage };
        const scripted = calls.map((call) =>
          call.sub ? delegate(call.sub.agent, call.sub.task) : { ...asked(call), refused: call.invalid },
        );
        return { calls: [...scripted, ...(handoff ? [{ handoff }] : [])], usage };
      },
    };
  }

  /** For `modelServer`, whose models never fail. */
  brain = async ({ instructions, input }) => {
    const delegate = this.framework.ownDelegate ?? this.framework.delegate;
    const agent = AGENTS.find((name) => instructions.includes(`You are the ${name}.`));
    const { text, calls, handoff } = await this.#reply(agent, input, false);
    return (
      text ?? [
        ...calls.map((call) => (call.sub ? delegate(call.sub.agent, call.sub.task) : asked(call))),
        ...(handoff ? [{ tool: `transfer_to_${handoff}` }] : []),
      ]
    );
  };

  async #reply(agent, input, mayFail = true) {
    const task = /task-\d+/.exec(input)?.[0] ?? 'task-0';
    const plan = this.#plans.find((other) => other.agent === agent && other.task === task);
    const step = this.#steps.get(plan) ?? 0;
    this.#steps.set(plan, step + 1);
    await this.#wait(this.#plans.indexOf(plan) + step);
    const calls = plan.turns[step] ?? [];
    const handoff = step >= plan.turns.length - Number(plan.alongside) ? plan.next?.agent : undefined;
    const isLast = calls.length === 0 && !handoff;
    const fails = Boolean(isLast && plan.fails && mayFail);
    const text = isLast && !fails ? `Did ${task}${this.words}` : undefined;
    const entry = { kind: 'step', agent, task, step, calls, handoff, text, fails };
    this.log.push(entry);
    return entry;
  }

  #tool(name) {
    const execute = async ({ q, id }) => {
      const isThis = (call) => call.id === id;
      const { agent: by, calls } = this.log.find((entry) => entry.calls?.some(isThis));
      await this.#wait(id);
      const entry = { kind: 'tool', name, by, input: { q, id } };
      if (calls.find(isThis).fails) {
        this.log.push({ ...entry, status: 'error', error: `Broke ${id}` });
        throw new Error(`Broke ${id}`);
      }
      this.log.push({ ...entry, status: 'ok', output: `About ${q}${this.words}` });
      return `About ${q}${this.words}`;
    };
    return { schema: z.object({ q: z.string(), id: z.number() }), execute };
  }

  async #wait(index) {
    for (let left = this.#waits[index % this.#waits.length]; left > 0; left--) await nextTurn();
  }
}

const asked = ({ tool, q, id, invalid }) => ({ tool, input: { q: invalid ? 0 : q, id } });

/**
 * What a plan makes happen, from the docs' words alone. Each event's `after` is the set of all that come before it.
 */
export function eventsOfPlan(root) {
  const all = [];
  const add = (fields, after) => {
    const event = { ...fields, after: new Set(after) };
    all.push(event);
    return event;
  };
  /** These return what they added. */
  const ofCall = (call, by, before) => {
    if (!call.sub) {
      const status = call.invalid ? 'rejected' : call.fails ? 'error' : 'ok';
      return [add({ tool: call.tool, by, input: asked(call).input, status }, before)];
    }
    const tool = add({ tool: call.sub.agent, by, leadsTo: call.sub }, before);
    const delegation = add({ delegate: call.sub.agent, from: by, input: call.sub.task }, [...before, tool]);
    return [tool, delegation, ...ofPlan(call.sub, [...before, tool, delegation])];
  };
  const ofPlan = ({ agent, turns, next, alongside }, before) => {
    const own = [add({ agent }, before)];
    let beforeLastTurn = [];
    for (const calls of turns) {
      beforeLastTurn = [...before, ...own];
      own.push(...calls.flatMap((call) => ofCall(call, agent, beforeLastTurn)));
    }
    if (!next) return own;
    own.push(add({ handoff: next.agent, from: agent }, alongside ? beforeLastTurn : [...before, ...own]));
    return [...own, ...ofPlan(next, [...before, ...own])];
  };
  ofPlan(root, []);
  return all;
}
