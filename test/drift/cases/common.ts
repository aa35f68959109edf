import { z } from 'zod';

export const schema = z.object({ q: z.string() });
export const call = (tool, q = 'a') => ({ tool, input: { q } });

/**
 * The cases for any framework of the conformance suite. Each gets `run`, `describeTeam` and `forbid`, which makes a
 * function that must never be called.
 */
export function commonCases(framework) {
  const delegate = framework.delegate ?? ((to, input) => ({ delegate: to, input }));
  const teamOf = (forbid) =>
    framework.build({
      name: 'manager',
      brain: forbid('the model'),
      tools: { refund: { schema, execute: forbid('the stubbed tool') } },
      subAgents: [{ name: 'analyst', brain: forbid('the model') }],
      ...(framework.hasHandoffs && { handoffs: [{ name: 'writer', brain: forbid('the model') }] }),
    });
  const options = {
    context: { user: 'Ada' },
    tools: { refund: () => 'stub' },
    script: {
      manager: [
        call('refund'),
        { tool: 'refund', input: { q: 1 }, refused: true },
        ...(framework.throwsForUnknownTools ? [] : [{ tool: 'ghost', refused: true }]),
        delegate('analyst', 'Count'),
        framework.hasHandoffs ? { handoff: 'writer' } : 'Done.',
      ],
      analyst: [{ text: 'Twelve.', usage: { prompt: 3, completion: 4 } }],
      ...(framework.hasHandoffs && { writer: ['Done.'] }),
    },
  };
  const clerk = (tool, rest) => framework.build({ name: 'clerk', tools: { search: { schema, ...tool } }, ...rest });
  const script = { clerk: [call('search'), 'Done.'] };
  const cases = {
    'a team': ({ run, forbid }) => run(teamOf(forbid), options),
    'a team that streams': ({ run, forbid }) => run(teamOf(forbid), { ...options, mode: 'stream' }),
    'a team in a function': ({ run, forbid }) => run((prompt) => framework.ask(teamOf(forbid), prompt), options),
    'one agent in a function': ({ run, forbid }) =>
      run((prompt) => framework.ask(clerk({ execute: forbid('the stubbed tool') }), prompt), {
        script,
        tools: { search: () => 'stub' },
      }),
    "a team's graph": ({ describeTeam, forbid }) => describeTeam(teamOf(forbid)),
    'a tool that throws': ({ run }) => run(clerk({ execute: () => Promise.reject(new Error('Down')) }), { script }),
    'a sub-agent that fails': ({ run }) =>
      run(framework.build({ name: 'manager', subAgents: [{ name: 'analyst' }] }), {
        script: { manager: [delegate('analyst', 'Count'), 'Sorry.'], analyst: [{ error: 'Overloaded' }] },
      }),
    'its own model': ({ run }) =>
      run(clerk({ execute: () => 'found' }, { brain: (results) => (results ? 'Done.' : call('search')) })),
    'an approval': ({ run }) =>
      run(clerk({ execute: () => 'found', needsApproval: true }), { script, approve: () => true }),
    'the cap': ({ run }) =>
      run(clerk({ execute: () => 'found' }, { maxSteps: 2 }), { script: { clerk: () => call('search') } }),
    'structured output': ({ run }) =>
      run(framework.build({ name: 'rater', output: schema }), { script: { rater: [{ output: { q: 'a' } }] } }),
  };
  return Object.fromEntries(Object.entries(cases).map(([name, attempt]) => [`${framework.name}: ${name}`, attempt]));
}

/** A framework that is first met inside another framework's tool, where only its mark shows that it is loaded. */
export async function withinAiSdkTool(framework, { run, forbid }) {
  const { aiSdk } = await import('../../conformance/frameworks/ai-sdk.ts');
  const inner = framework.build({
    name: 'inner',
    brain: (results) => (results ? 'Done.' : call('refund')),
    tools: { refund: { schema, execute: forbid('the stubbed tool') } },
  });
  const outer = aiSdk.build({
    name: 'outer',
    brain: (results) => (results ? 'Done.' : call('ask')),
    tools: { ask: { schema, execute: () => framework.ask(inner, 'Go') } },
  });
  return run(outer, { realTools: ['ask'], tools: { refund: () => 'stub' } });
}
