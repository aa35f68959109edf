import { execute, generate } from '@deepagents/agent';
import { createDeepAgentsAdapter, run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { errorOf, shown } from '../support/messages.ts';
import { contentRun } from '../support/runs.ts';
import { looseTool, member } from '../support/teams.ts';

test('a function and a plain system get the history as a list of messages', async () => {
  const history = [
    { role: 'user', content: 'One' },
    { role: 'assistant', content: 'Reply' },
    { role: 'user', content: 'Two' },
  ];
  const seen = [];
  const fn = (prompt, { context }) => seen.push([prompt, ++context.turns]) && 'Reply';
  const system = { invoke: ({ messages, context }) => fn(messages, { context }) };
  for (const team of [fn, system]) {
    const after = await run(team, 'One', { context: { turns: 0 } });
    await run(team, 'Two', { after });
    expect([seen.at(-1), after.context]).toEqual([[history, 2], { turns: 1 }]);
    await run(team, 'Two', { after, context: { turns: 10 } });
    expect(seen.at(-1)).toEqual([history, 11]);
  }
});

test('mistakes with `after` and `approve`', async () => {
  const clerk = member('clerk', { tools: { pay: { ...looseTool(() => 'ok'), needsApproval: true } } });
  const script = { clerk: [{ tool: 'pay' }, 'Done.'] };
  const completed = await contentRun();
  const attempts = [
    run(clerk, 'Go', { after: JSON.parse(JSON.stringify(completed)) }),
    run(clerk, 'Go', { after: await run(clerk, 'Go', { script }) }),
    run(() => '', 'Go', { after: completed }),
    run(() => '', 'Go', { approve: () => true }),
    run(clerk, 'Go', { approve: true }),
    run(clerk, 'Go', { script, approve: () => {} }),
    run(clerk, 'Go', { script, approve: (call) => call.input.a.b, throwOnError: false }),
  ].map(errorOf);
  const errors = await Promise.all(attempts);
  expect(shown(errors.map(({ message }) => message.split('\n')[0].slice(0, 150)).join('\n'))).toMatchInlineSnapshot(`
    run(): \`after\` must be the result of an earlier run(), awaited and not a copy, but it is { format: "agent-matchers/run", version: 2, text: "Otters hol
    \`after\` needs a run that completed, but this one was interrupted. To resume it, pass null as the prompt, and \`approve\`.
    \`after\` is a run of an @deepagents/agent agent, so a function cannot continue it.
    \`approve\` cannot resume a function, which must answer its agents' requests itself. Pass the agent or graph as the team.
    run(): \`approve\` must be a function, but it is true.
    \`approve\` must return true, false or { deny }, but for clerk's call to pay it returned undefined.
    \`approve\` threw for clerk's call to pay: Cannot read properties of undefined (reading 'b')
  `);
});

test('a run inside a run is refused, since it would escape the script', async () => {
  const adapter = createDeepAgentsAdapter(member('inner'));
  const app = (prompt) => adapter.generate({ prompt }).catch(() => 'Swallowed.');
  await expect(run(app, 'Go', { script: { '*': ['Hi'] } })).rejects.toThrow(
    'The team started another run() or adapter',
  );
});

test('a stream that breaks off between steps is no step limit', async () => {
  const team = member('root', { handoffs: [member('next', { prompt: (context) => context.user.id })] });
  const script = { root: [{ handoff: 'next' }] };
  const result = await run(async (prompt) => (await execute(team, prompt, {})).text, 'Go', {
    script,
    throwOnError: false,
  });
  expect(result.status).not.toBe('step-limit');
  expect(result).not.toHaveNoErrors();
  await expect(run((prompt) => generate(team, prompt, {}), 'Go', { script })).rejects.toThrow("reading 'id'");
});
