// The trace that a plain system's callbacks and result add up to.
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { traceOf } from '../../src/trace/read.ts';
import { aiSdk } from '../conformance/frameworks/ai-sdk.ts';
import { plainRun, reportedRun } from '../support/runs.ts';

const routes = (list) => list.map(({ from, to }) => `${from}>${to}`).join(' ');
const activationsOf = (result) => traceOf(result).branches.flatMap(({ activations }) => activations);
const statusesOf = (result) =>
  activationsOf(result)
    .map(({ agent, status }) => `${agent} ${status}`)
    .join(', ');
const callsOf = ({ toolCalls }) => toolCalls.map(({ by, name, input }) => [by, name, input]);

/** Plays words as callbacks: `+a` starts a, `-a` ends it, `!a` is its error, `a:t` uses a tool, `a>b/type` is a message. */
function play(on, words) {
  for (const word of words.split(' ')) {
    const [, sign, agent, verb, object, type] = /^([+!-]?)(\w+)(?:([:>])(\w+)(?:\/(\w+))?)?$/.exec(word);
    if (sign === '+') on.onAgentStart(agent);
    else if (sign === '-') on.onAgentEnd(agent);
    else if (sign === '!') on.onError(agent, new Error(`${agent} broke`));
    else if (verb === ':') on.onToolUse(agent, object);
    else on.onMessage(agent, object, { content: `For ${object}`, type });
  }
}
const playing = (words, result = undefined) => plainRun((on) => play(on, words), result);

describe("a result's log", () => {
  const entry = (agent, action = 'work', timestamp = undefined, durationMs = undefined) => ({
    agent,
    action,
    timestamp,
    durationMs,
  });
  const logged = (...traces) => reportedRun({ traces });

  test.each([
    ['start', 'end'],
    ['agent_start', 'agent_end'],
    ['AgentStarted', 'AgentEnded'],
    ['agent started', 'agent-ended'],
  ])('brackets an activation with %s and %s', async (start, end) => {
    const result = await logged(
      entry('a', start),
      entry('b'),
      entry('a'),
      entry('a', end),
      entry('a'),
      entry('c', start),
    );
    expect(statusesOf(result)).toBe('a answered, b answered, a answered, c unfinished');
  });

  test('takes no other word for a start or an end', async () => {
    expect(statusesOf(await logged(entry('a', 'restart'), entry('a', 'startle')))).toBe('a answered');
    expect(statusesOf(await logged(entry('a', 'start'), entry('a', 'send'), entry('a', 'endorse')))).toBe(
      'a unfinished',
    );
  });

  test('starts an activation at each start, and after each end', async () => {
    expect(statusesOf(await logged(entry('a'), entry('a', 'start'), entry('a', 'start')))).toBe(
      'a answered, a unfinished, a unfinished',
    );
    expect(statusesOf(await logged(entry('a'), entry('a', 'end'), entry('a')))).toBe('a answered, a answered');
    expect(statusesOf(await logged(entry('a', 'start'), entry('b', 'end'), entry('a', 'end')))).toBe(
      'a answered, b answered',
    );
  });

  test("joins an agent's neighbouring entries, with the first input and the last output", async () => {
    const result = await logged(
      entry('a'),
      { ...entry('a'), input: 1, output: 'One', toolsUsed: ['x'] },
      { ...entry('a'), input: 2, output: 'Two', toolsUsed: ['y'] },
      entry('a'),
    );
    expect(activationsOf(result)).toMatchObject([{ input: 1, answer: 'Two' }]);
    expect(result.toolCalls).toEqual(['x', 'y'].map((name) => ({ name, by: 'a', status: 'unknown' })));
  });

  test.each([
    ['in the order of their times', [entry('b', 'work', 2), entry('c', 'work', 3), entry('a', 'work', 1)], 'a>b b>c'],
    ['as listed, if one has no time', [entry('b', 'work', 2, 9), entry('c'), entry('a', 'work', 1)], 'b>c c>a'],
    ['where one starts as another ends', [entry('a', 'work', 0, 5), entry('b', 'work', 5, 5)], 'a>b'],
    ['but not where they overlap', [entry('a', 'work', 0, 6), entry('b', 'work', 5, 5)], ''],
    [
      "nor where a later entry's duration does",
      [entry('a', 'work', 0, 1), entry('a', 'work', 1, 9), entry('b', 'work', 5)],
      '',
    ],
    [
      'from all that ran side by side',
      [entry('a', 'work', 0, 6), entry('b', 'work', 5, 5), entry('c', 'work', 10)],
      'a>c b>c',
    ],
    ['but not while another goes on', [entry('a', 'work', 0, 9), entry('b', 'end', 1), entry('c', 'work', 2)], ''],
  ])('hands off %s', async (_name, traces, handoffs) => {
    expect(routes((await logged(...traces)).handoffs)).toBe(handoffs);
  });

  test('keeps entries of one agent apart that overlap, or have another between them', async () => {
    expect(activationsOf(await logged(entry('a', 'work', 0, 9), entry('a', 'work', 1, 9)))).toHaveLength(2);
    expect(activationsOf(await logged(entry('b', 'start'), entry('a'), entry('b'), entry('a')))).toHaveLength(3);
  });
});

describe('a delegation', () => {
  test.each([
    ['from an open agent', '+a a>b +b -b -a', 'a>b'],
    ['to an agent that has just started', '+a +b a>b -b -a', 'a>b'],
    ['through several levels', '+a a>b +b b>c +c -c -b -a', 'a>b b>c'],
    ['for each message', '+a a>b +b -b a>b +b -b -a', 'a>b a>b'],
    ['by its type, after the sender has ended', '+a -a a>b/delegation +b -b', 'a>b'],
    ['by its type, told afterwards', '+b -b +a a>b/delegation -a', 'a>b'],
    ['by its type, back to an agent that waits', '+a a>b +b b>a/delegation +a -a -b -a', 'a>b b>a'],
  ])('is %s', async (_name, words, delegations) => {
    expect(routes((await playing(words)).delegations)).toBe(delegations);
  });

  test.each([
    ['a response', '+a a>b/response +b -b -a'],
    ['a message from an agent that ends first', '+a a>b -a +b -b'],
    ['a message before its sender starts', 'a>b +a +b -b -a'],
    ['a message after its sender has ended', '+a +b -a a>b -b'],
    ['a message to an agent that has ended', '+a +b -b a>b -a'],
    ['a message to an agent that started earlier', '+b +a a>b -a -b'],
    ['a message to an agent that never starts', '+a a>b -a'],
    ['a message from an agent that never starts', 'a>b +b -b'],
    ['a message to oneself', '+a a>a/delegation -a'],
    ['a message to another spelling of the name', '+a a>B +b -b -a'],
  ])('is not %s', async (_name, words) => {
    expect((await playing(words)).delegations).toEqual([]);
  });

  test('is not a reply to the agent that waits, although that agent starts again', async () => {
    expect(routes((await playing('+a a>b +b b>a +a -a -b -a')).delegations)).toBe('a>b');
  });

  test('goes to one activation, from the last activation of the sender before it', async () => {
    const result = await playing('+a -a +a -a +b -b +a -a +b -b a>b/delegation');
    expect(activationsOf(result).map(({ agent, work }) => `${agent}${work.length}`)).toEqual(['a0', 'a1', 'a0', 'b0']);
  });

  test("has the message as its task unless the agent names its own, and stands in order among the sender's work", async () => {
    const result = await plainRun((on) => {
      play(on, '+a a:x a>b +b b:y -b a:z a>c');
      on.onAgentStart('c', 'Own');
      play(on, '-c -a');
    });
    expect(result.delegations.map(({ input }) => input)).toEqual(['For b', 'Own']);
    expect(result.toolCalls.map(({ name }) => name)).toEqual(['x', 'y', 'z']);
  });

  test('may be known from the result alone', async () => {
    const result = await playing('+a +b -b -a', { messages: [{ from: 'a', to: 'b', content: 'Count' }] });
    expect(result.delegations).toEqual([{ from: 'a', to: 'b', input: 'Count' }]);
  });
});

describe('what callbacks and the result both say', () => {
  test("counts once, and the result fills in each activation's gaps", async () => {
    const traces = [
      { agent: 'a', action: 'work', input: 'Logged', output: 'One', toolsUsed: ['x', 'x', 'y'] },
      { agent: 'b', action: 'work', toolsUsed: ['z'] },
      { agent: 'a', action: 'work', input: 'Second', output: 'Logged' },
    ];
    const result = await plainRun(
      (on) => {
        on.onAgentStart('a', 'Own');
        on.onToolUse('a', 'x', 1);
        play(on, '-a +a');
        on.onAgentEnd('a', 'Own');
      },
      { traces },
    );
    expect(activationsOf(result)).toMatchObject([
      { agent: 'a', input: 'Own', answer: 'One' },
      { agent: 'a', input: 'Second', answer: 'Own' },
      { agent: 'b' },
    ]);
    expect(callsOf(result).map(String).sort()).toEqual(['a,x,', 'a,x,1', 'a,y,', 'b,z,']);
    expect(result.handoffs).toEqual([]);
  });

  test('takes its order from the log if no callback starts or ends an agent', async () => {
    const traces = ['b', 'a'].map((agent) => ({ agent, action: 'work', toolsUsed: ['x'] }));
    const result = await plainRun((on) => on.onToolUse('a', 'x', 1), { traces });
    expect([routes(result.handoffs), callsOf(result)]).toEqual([
      'b>a',
      [
        ['b', 'x', undefined],
        ['a', 'x', 1],
      ],
    ]);
  });

  test('of a message is one message, only if sender, recipient and content agree', async () => {
    const sent = { from: 'a', to: 'b', content: 'For b' };
    const others = [
      { ...sent, from: 'c' },
      { ...sent, to: 'c' },
      { ...sent, content: 'Other' },
    ];
    const typed = { ...sent, type: 'request' };
    const result = await playing('a>b a>d/nonsense', { messages: [...others, typed, sent] });
    expect(traceOf(result).reported.messages).toEqual([
      typed,
      { from: 'a', to: 'd', content: 'For d' },
      ...others,
      sent,
    ]);
  });
});

describe("a framework's agent that the system reports too", () => {
  const script = { fact_checker: ['Checked.'] };
  const ask = () => aiSdk.ask(aiSdk.build({ name: 'fact_checker' }), 'Check');

  test('is one agent under either spelling, and what we saw of it ranks first', async () => {
    const traces = [
      { agent: 'FactChecker', action: 'work', output: 'Logged' },
      { agent: 'b', action: 'work' },
    ];
    const result = await plainRun(ask, { agents: ['Fact Checker'], traces }, { script });
    expect(activationsOf(result)).toMatchObject([{ agent: 'fact_checker', answer: 'Checked.' }, { agent: 'b' }]);
    expect(result.handoffs).toEqual([]);
  });

  test('can be delegated to under the name that the system has for it', async () => {
    const act = async (on) => {
      play(on, '+a a>FactChecker');
      await ask();
      play(on, '-a');
    };
    expect(routes((await plainRun(act, undefined, { script })).delegations)).toBe('a>fact_checker');
  });
});

describe('callbacks', () => {
  test.each([
    ['an end without a start', '-a', 'a answered'],
    ['tools without a start', 'a:x a:y', 'a unknown'],
    ['a tool, and then an end', 'a:x -a', 'a answered'],
    ['a tool after the end', '+a -a +b -b a:x', 'a answered, b answered'],
    ['an error that is the last word', '+a a:x !a', 'a failed'],
    ['an error that a tool follows', '+a a:x !a a:y', 'a unfinished'],
    ['an error that an end follows', '+a !a -a', 'a answered'],
    ['an error of an agent that never starts', '!a', 'a unknown'],
    ['an error, and a second attempt', '+a !a +a -a', 'a failed, a answered'],
  ])('say how an agent ended: %s', async (_name, words, statuses) => {
    expect(statusesOf(await playing(words))).toBe(statuses);
  });

  test('keep the errors that ended no agent, in order', async () => {
    const { errors } = traceOf(await playing('!a +b !b -b +c !c')).reported;
    expect(errors.map(({ agent }) => agent)).toEqual(['a', 'b']);
  });

  test('of overlapping activations of one agent are told apart by their async context', async () => {
    const work = async (on, input, ticks) => {
      await undefined;
      on.onAgentStart('a', input);
      for (let tick = 0; tick < ticks; tick++) await undefined;
      on.onAgentEnd('a', input);
    };
    const result = await plainRun((on) => Promise.all([work(on, 'slow', 9), work(on, 'quick', 1)]));
    expect(activationsOf(result).map(({ input, answer }) => [input, answer])).toEqual([
      ['slow', 'slow'],
      ['quick', 'quick'],
    ]);
  });

  test.each([
    ['after another has ended', '+a -a +b -b', 'a>b'],
    ['not while a third is open', '+c +a -a +b -b -c', ''],
    ['not from or to an agent that only used a tool', 'a:x +b -b c:x', ''],
  ])('show a handoff %s', async (_name, words, handoffs) => {
    expect(routes((await playing(words, { agents: ['unplaced'] })).handoffs)).toBe(handoffs);
  });

  test('in a loop that never yields to a timer still time out', async () => {
    const invoke = (_input, { callbacks }) => {
      for (const until = Date.now() + 10; Date.now() < until; );
      callbacks.onAgentStart('a');
    };
    expect((await run({ invoke }, 'Go', { timeout: 2, throwOnError: false })).status).toBe('timeout');
  });
});
