import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { Output, ToolLoopAgent } from 'ai';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { abortedRun, failing, graphOf, saying } from '../matchers/support.ts';
import { shown } from '../support/messages.ts';
import { delegatingRun, plainRun, reportedRun, soloRun } from '../support/runs.ts';
import { looseTool, member, ownModel } from '../support/teams.ts';

const ask = { delegate: 'analyst', input: 'Count' };

/** A manager whose own tool, `count`, runs `body`. */
const countingRun = (body, analyst) => {
  const agent = member('analyst');
  const count = looseTool(() => body((task) => generate(agent, task, {})));
  return run(member('manager', { tools: { count } }), 'Go', {
    script: { manager: [{ tool: 'count' }, 'Done.'], analyst },
  });
};

test("a tool that only passes on its sub-agent's answer has no line", async () => {
  expect(await countingRun(async (analyst) => (await analyst('Count')).text, ['12'])).toMatchInlineSnapshot(`
    Run completed
      manager
        ↳ analyst("Count")
            "12"
        "Done."
  `);
});

test('a tool that changes the answer has a line', async () => {
  expect(await countingRun(async (analyst) => Number((await analyst('Count')).text), ['12'])).toMatchInlineSnapshot(`
    Run completed
      manager
        count({}) = 12
          ↳ analyst("Count")
              "12"
        "Done."
  `);
});

test('a tool that runs several sub-agents has a line', async () => {
  const both = async (analyst) => (await Promise.all([analyst('Otters'), analyst('Beavers')]))[1].text;
  expect(await countingRun(both, ['12', '3'])).toMatchInlineSnapshot(`
    Run completed
      manager
        count({}) = "3"
          in parallel:
            ↳ analyst("Otters")
                "12"
            ↳ analyst("Beavers")
                "3"
        "Done."
  `);
});

test("a tool that replaces its sub-agent's error has a line", async () => {
  const result = await countingRun((analyst) => analyst('Count').catch(failing('No count')), [{ error: 'Down' }]);
  expect(result).toMatchInlineSnapshot(`
    Run completed
      manager
        count({}) threw "No count"
          ↳ analyst("Count")
              failed: "Down"
        "Done."
  `);
});

test("the framework's own tool around a sub-agent has no line, however the sub-agent ends", async () => {
  const failed = await delegatingRun({ script: { manager: [ask, 'Done.'], analyst: [{ error: 'Down' }] } });
  const controller = new AbortController();
  const aborted = await delegatingRun({
    tools: { search: () => new Promise(() => controller.abort()) },
    signal: controller.signal,
    throwOnError: false,
  });
  expect({ failed, aborted }).toMatchInlineSnapshot(`
    {
      "aborted": Run was aborted
        manager
          ↳ analyst("Count the otters")
              search({ q: "otters" }) unfinished
              unfinished
          unfinished,
      "failed": Run completed
        manager
          ↳ analyst("Count")
              failed: "Down"
          "Done.",
    }
  `);
});

test('a fan-out and a fan-in', async () => {
  const nodes = Object.fromEntries(['plan', 'left', 'right', 'join'].map((name) => [name, saying(name)]));
  const edges = [
    ['plan', 'left'],
    ['plan', 'right'],
    [['left', 'right'], 'join'],
  ];
  expect(await run(graphOf(nodes, edges), 'Go')).toMatchInlineSnapshot(`
    Run completed
      plan
        "plan"
        → left (by code)
        → right (by code)
      in parallel:
        left
          "left"
          → join (by code)
        right
          "right"
          → join (by code)
      join
        "join"
  `);
});

test('an agent is parallel to all that start before it ends', async () => {
  const result = await plainRun((on) => {
    on.onAgentStart('slow');
    for (const agent of ['first', 'second']) {
      on.onAgentStart(agent);
      on.onAgentEnd(agent);
    }
    on.onAgentEnd('slow');
  }, '');
  expect(result).toMatchInlineSnapshot(`
    Run completed
      in parallel:
        slow
        first
        second
  `);
});

test('an agent without a known time makes the order unknown, and does not hide the answer', async () => {
  expect(
    await plainRun((on) => on.onAgentEnd('ann', 'Done.'), { result: 'Done.', agents: ['bob'] }),
  ).toMatchInlineSnapshot(`
    Run completed
      in unknown order:
        ann
          "Done."
        bob
  `);
});

test('an error is shown once, under the agent that it ended', async () => {
  const clerk = member('clerk');
  const options = { script: { clerk: [{ error: 'Down' }] }, throwOnError: false };
  expect({
    same: await run((prompt) => generate(clerk, prompt, {}), 'Go', options),
    other: await run((prompt) => generate(clerk, prompt, {}).catch(failing('No clerk')), 'Go', options),
  }).toMatchInlineSnapshot(`
    {
      "other": Run failed
        clerk
          failed: "Down"
        threw "No clerk",
      "same": Run failed
        clerk
          failed: "Down",
    }
  `);
});

test('what an agent says beside a call has its own line, even if the answer repeats it', async () => {
  const result = await soloRun([
    { text: 'Done.', tool: 'save' },
    { text: 'Checking.', tool: 'load' },
  ]);
  expect(result).toMatchInlineSnapshot(`
    Run completed
      clerk
        "Done."
        save({}) = "ok"
        "Checking."
        load({}) = "ok"
        "Done."
  `);
});

test('`text: false` leaves out errors and results too, and `outputs: false` what a tool threw', async () => {
  const results = [
    await plainRun((on) => {
      on.onAgentStart('ann', 'Task');
      on.onError('ann', 'Down');
      on.onError(undefined, 'Low on disk');
    }),
    await run(failing('No key'), 'Go', { throwOnError: false }),
    await soloRun([{ tool: 'save' }], { save: failing('Disk full') }),
  ];
  const outlines = (options) => shown(results.map((result) => result.outline(options)).join('\n'));
  expect(outlines({ text: false })).toMatchInlineSnapshot(`
    Run completed
      ann
        failed: …
      the system reported an error: …
      returned …
    Run failed
      threw …
    Run completed
      clerk
        save({}) threw "Disk full"
        …
  `);
  expect(outlines({ outputs: false })).toMatchInlineSnapshot(`
    Run completed
      ann
        failed: "Down"
      the system reported an error: "Low on disk"
      returned "Done."
    Run failed
      threw "No key"
    Run completed
      clerk
        save({}) threw …
        "Done."
  `);
});

test('a run that did not complete returned nothing', async () => {
  expect(await abortedRun()).toMatchInlineSnapshot(`
    Run was aborted
      clerk
        wait({}) unfinished
        unfinished
  `);
});

test('structured output is shown in place of the text', async () => {
  expect(await reportedRun({ result: 'Four.', output: { stars: 4 } })).toMatchInlineSnapshot(`
    Run completed
      returned { stars: 4 }
  `);
});

test('a structured answer stands in place of its JSON text', async () => {
  const rater = new ToolLoopAgent({
    id: 'rater',
    model: ownModel({ tool: 'read' }, { tool: 'read' }, '{"stars": 4}'),
    tools: { read: looseTool(() => 'ok') },
    output: Output.object({ schema: z.object({ stars: z.number() }) }),
  });
  expect(await run(rater, 'Go')).toMatchInlineSnapshot(`
    Run completed
      rater
        read({}) = "ok"
        read({}) = "ok"
        { stars: 4 }
  `);
});

test('a sub-agent that hands off stays one delegation', async () => {
  const lead = member('lead', { handoffs: [member('analyst')] });
  const count = looseTool(async () => (await generate(lead, 'Count', {})).text);
  const script = { manager: [{ tool: 'count' }, 'Done.'], lead: [{ handoff: 'analyst' }], analyst: ['12'] };
  expect(await run(member('manager', { tools: { count } }), 'Go', { script })).toMatchInlineSnapshot(`
    Run completed
      manager
        ↳ lead("Count")
            → analyst
          analyst
            "12"
        "Done."
  `);
});

test('a tool that is cut off while its sub-agent works has a line', async () => {
  const controller = new AbortController();
  const analyst = member('analyst', { model: ownModel(() => new Promise(() => controller.abort())) });
  const tools = { count: looseTool(() => generate(analyst, 'Count', {})) };
  const manager = member('manager', { tools, model: ownModel({ tool: 'count' }) });
  expect(await run(manager, 'Go', { signal: controller.signal, throwOnError: false })).toMatchInlineSnapshot(`
    Run was aborted
      manager
        count({}) unfinished
          ↳ analyst("Count")
              unfinished
        unfinished
  `);
});
