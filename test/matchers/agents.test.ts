import { generate } from '@deepagents/agent';
import { run } from 'agent-matchers';
import { describe, expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, delegatingRun, plainRun, reportedRun } from '../support/runs.ts';
import { member } from '../support/teams.ts';

describe('toHandoffTo', () => {
  test('passes for a handoff that happened', async () => {
    const result = await contentRun();
    expect(passes(result, (it) => it.toHandoffTo('writer'))).toMatchInlineSnapshot(`
      expect(run).not.toHandoffTo("writer")

      researcher handed off to writer once.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
        >   → writer
          writer
            "Otters hold hands."
    `);
    passes(result, (it) => it.toHandoffTo('Writer', { from: 'researcher', via: 'model', times: 1 }));
  });

  test('quotes a model that only said that it would transfer', async () => {
    const result = await run(member('triage', { handoffs: [member('billing')] }), 'Go', {
      script: { triage: ['Transferring you to billing.'] },
    });
    expect(fails(result, (it) => it.toHandoffTo('billing'))).toMatchInlineSnapshot(`
      expect(run).toHandoffTo("billing")

      Nothing handed off to billing.
      triage answered instead: "Transferring you to billing."

      Run completed in 1 step
        > triage
            "Transferring you to billing."
    `);
  });

  test('says which filter the handoff missed', async () => {
    const result = await contentRun();
    expect(fails(result, (it) => it.toHandoffTo('writer', { from: 'coordinator' }))).toMatchInlineSnapshot(`
      expect(run).toHandoffTo("writer", { from: "coordinator" })

      researcher handed off to writer, but coordinator did not.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
        >   → writer
          writer
            "Otters hold hands."
    `);
    expect(fails(result, (it) => it.toHandoffTo('writer', { via: 'code' })).text).toContain(
      'but via model, not via code.',
    );
    expect(fails(result, (it) => it.toHandoffTo('coordinator')).text).toContain(
      'coordinator ran, but not by a handoff.',
    );
  });

  test('refuses a misspelt or unknown name, but not a RegExp', async () => {
    const result = await contentRun();
    expect(throws(result, (it) => it.toHandoffTo('writter'))).toMatchInlineSnapshot(`
      expect(run).toHandoffTo("writter")

      There is no agent named writter: did you mean writer? If the name is right, pass it as a RegExp.
    `);
    expect(throws(result, (it) => it.toHandoffTo('billing'))).toMatchInlineSnapshot(`
      expect(run).toHandoffTo("billing")

      The team has no agent named billing, so nothing can hand off to it. Its agents: coordinator, researcher, writer.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
    fails(result, (it) => it.toHandoffTo(/^writter$/));
    throws(result, (it) => it.toHandoffTo('writer', { via: 'tool' }), '`via` must be "model" or "code"');
  });

  test('accepts an unknown name where the team declares no handoffs', async () => {
    fails(await run((prompt) => generate(member('solo'), prompt, {}), 'Go', { script: { solo: ['Hi'] } }), (it) =>
      it.toHandoffTo('billing'),
    );
  });
});

describe('toDelegateTo', () => {
  test('passes for a delegation that happened', async () => {
    const result = await delegatingRun();
    expect(passes(result, (it) => it.toDelegateTo('analyst'))).toMatchInlineSnapshot(`
      expect(run).not.toDelegateTo("analyst")

      manager delegated to analyst once.

      Run completed in 4 steps
          manager
        >   ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
    passes(result, (it) =>
      it.toDelegateTo('analyst', { from: 'manager', input: /otters/, output: 'I count 12.', times: 1 }),
    );
  });

  test('shows a different task', async () => {
    expect(
      fails(await delegatingRun(), (it) => it.toDelegateTo('analyst', { input: 'Count the beavers' })),
    ).toMatchInlineSnapshot(`
      expect(run).toDelegateTo("analyst", { input: "Count the beavers" })

      manager delegated to analyst once, with different input:

        - "Count the beavers"
        + "Count the otters"

      Run completed in 4 steps
          manager
        >   ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
  });

  test('points to toHandoffTo', async () => {
    expect(fails(await contentRun(), (it) => it.toDelegateTo('writer'))).toMatchInlineSnapshot(`
      expect(run).toDelegateTo("writer")

      researcher handed off to writer, and control did not return. That is a handoff: use toHandoffTo("writer").

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
        >   → writer
          writer
            "Otters hold hands."
    `);
  });

  test('refuses misuse', async () => {
    expect(throws(await delegatingRun(), (it) => it.toDelegateTo('analyst', { by: 'manager' }))).toMatchInlineSnapshot(`
      expect(run).toDelegateTo("analyst", { by: "manager" })

      Unknown option \`by\`. The options are from, input, output, times.
    `);
  });
});

describe('toHaveInvolvedAgents', () => {
  test('passes when each ran', async () => {
    const result = await contentRun();
    expect(passes(result, (it) => it.toHaveInvolvedAgents(['writer', 'researcher']))).toMatchInlineSnapshot(`
      expect(run).not.toHaveInvolvedAgents(["writer", "researcher"])

      Agents that ran: coordinator, researcher, writer.

      Run completed in 4 steps
          coordinator
            → researcher
        > researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
        > writer
            "Otters hold hands."
    `);
    passes(result, (it) => it.toHaveInvolvedAgents(['coordinator', 'writer'], { ordered: true }));
    passes(result, (it) => it.toHaveInvolvedAgents([/er$/, 'coordinator'], { exact: true }));
    passes(await delegatingRun(), (it) =>
      it.toHaveInvolvedAgents(['manager', 'analyst'], { ordered: true, exact: true }),
    );
  });

  test('says who is missing, extra or out of order', async () => {
    const result = await contentRun();
    expect(fails(result, (it) => it.toHaveInvolvedAgents(['writer', 'editor']))).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents(["writer", "editor"])

      editor never ran.
      Agents that ran: coordinator, researcher, writer.

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
    expect(
      fails(result, (it) => it.toHaveInvolvedAgents(['writer', 'coordinator'], { exact: true })),
    ).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents(["writer", "coordinator"], { exact: true })

      researcher also ran, which \`exact\` forbids.

      Run completed in 4 steps
          coordinator
            → researcher
        > researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
          writer
            "Otters hold hands."
    `);
    expect(
      fails(result, (it) => it.toHaveInvolvedAgents(['writer', 'researcher'], { ordered: true })),
    ).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents(["writer", "researcher"], { ordered: true })

      researcher should follow writer, but it did not happen after that.

      Run completed in 4 steps
          coordinator
            → researcher
        > researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
        > writer
            "Otters hold hands."
    `);
    fails(result, (it) => it.toHaveInvolvedAgents(['writer', 'writer'], { ordered: true }));
  });

  test('refuses misuse, and an order that was not reported', async () => {
    expect(throws(await contentRun(), (it) => it.toHaveInvolvedAgents([]))).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents([])

      The list of agents is empty, so this cannot fail. Name at least one.
    `);
    const listed = await reportedRun({ result: 'Hi', agents: ['a', 'b'] });
    passes(listed, (it) => it.toHaveInvolvedAgents(['b', 'a'], { exact: true }));
    expect(throws(listed, (it) => it.toHaveInvolvedAgents(['a', 'b'], { ordered: true }))).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents(["a", "b"], { ordered: true })

      The system reported that a ran, but not when, so the order is unknown.

      Run completed
          in unknown order:
        >   a
            b
          returned "Hi"
    `);
  });
});

describe('names', () => {
  test('where two collide, the exact one decides', async () => {
    const result = await plainRun((on) => {
      on.onToolUse('data-analyst', 'plot');
      on.onToolUse('DataAnalyst', 'query');
    });
    passes(result, (it) => it.toUseOnlyTools(['plot'], { by: 'data-analyst' }));
    expect(throws(result, (it) => it.toHaveInvolvedAgents(['data_analyst']))).toMatchInlineSnapshot(`
      expect(run).toHaveInvolvedAgents(["data_analyst"])

      "data_analyst" could mean any of data-analyst, DataAnalyst. Use the exact name.
    `);
  });

  test('short and numbered ones are never taken for typos', async () => {
    const result = await reportedRun({ result: 'Hi', agents: ['worker1', 'bot', 'planner'] });
    for (const name of ['worker2', 'worker', 'worker12', 'bat', 'plonker'])
      fails(result, (it) => it.toHaveInvolvedAgents([name]));
    for (const name of ['planer', 'plannner', 'plenner', 'planenr', 'wroker1'])
      throws(result, (it) => it.toHaveInvolvedAgents([name]), `no agent named ${name}: did you mean`);
  });
});

describe('toBeAnsweredBy', () => {
  test('passes for the last top-level agent to answer', async () => {
    expect(passes(await contentRun(), (it) => it.toBeAnsweredBy('writer'))).toMatchInlineSnapshot(`
      expect(run).not.toBeAnsweredBy("writer")

      writer answered last: "Otters hold hands."

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = ["About otters."]
            → writer
        > writer
            "Otters hold hands."
    `);
  });

  test('fails for a sub-agent, and when none answered', async () => {
    expect(fails(await delegatingRun(), (it) => it.toBeAnsweredBy('analyst'))).toMatchInlineSnapshot(`
      expect(run).toBeAnsweredBy("analyst")

      manager answered last: "There are 12 otters."
      analyst ran as a sub-agent, so its answer went to manager.

      Run completed in 4 steps
        > manager
            ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
    const failed = await contentRun({ script: { coordinator: [{ error: 'Down' }] }, throwOnError: false });
    expect(fails(failed, (it) => it.toBeAnsweredBy('coordinator')).text).toContain(
      'No agent answered: the run failed.',
    );
  });

  test('refuses misuse, and an answer that was not reported', async () => {
    expect(throws(await contentRun(), (it) => it.toBeAnsweredBy('writer', { times: 1 }))).toMatchInlineSnapshot(`
      expect(run).toBeAnsweredBy("writer", { times: 1 })

      This matcher takes one argument, but it got 2.
    `);
    throws(
      await reportedRun({ result: 'Hi', agents: ['a', 'b'] }),
      (it) => it.toBeAnsweredBy('b'),
      'did not report which agent answered',
    );
  });
});

describe('toHaveSentMessage', () => {
  test('sees tasks, replies and handoffs', async () => {
    const result = await delegatingRun();
    expect(
      passes(result, (it) => it.toHaveSentMessage({ from: 'manager', to: 'analyst', content: 'otters' })),
    ).toMatchInlineSnapshot(`
      expect(run).not.toHaveSentMessage({ from: "manager", to: "analyst", content: "otters" })

      manager messaged analyst once.

      Run completed in 4 steps
          manager
        >   ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
    passes(result, (it) => it.toHaveSentMessage({ to: 'manager', content: /12/ }));
    passes(await contentRun(), (it) => it.toHaveSentMessage({ times: 2 }));
  });

  test('shows the messages that there were', async () => {
    const result = await delegatingRun();
    expect(fails(result, (it) => it.toHaveSentMessage({ to: 'writer' }))).toMatchInlineSnapshot(`
      expect(run).toHaveSentMessage({ to: "writer" })

      No message went from any agent to writer.
      Messages:
        manager → analyst: "Count the otters"
        analyst → manager: "I count 12."

      Run completed in 4 steps
          manager
            ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
    expect(fails(result, (it) => it.toHaveSentMessage({ to: 'analyst', content: 'beavers' }))).toMatchInlineSnapshot(`
      expect(run).toHaveSentMessage({ to: "analyst", content: "beavers" })

      manager messaged analyst, but the message does not contain "beavers":

        "Count the otters"

      Run completed in 4 steps
          manager
        >   ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
  });

  test('refuses misuse', async () => {
    expect(throws(await delegatingRun(), (it) => it.toHaveSentMessage({ content: '' }))).toMatchInlineSnapshot(`
      expect(run).toHaveSentMessage({ content: "" })

      \`content\` must be a RegExp, a matcher, or a string that is not empty (every text contains the empty one), but it is "".
    `);
  });
});

describe('toHavePrompted', () => {
  test('finds text in instructions, messages and tool results', async () => {
    const result = await contentRun({ tools: { search: () => ({ note: 'the "key"\nis C:\\new' }) } });
    passes(result, (it) => it.toHavePrompted('writer', 'You are the writer'));
    passes(result, (it) => it.toHavePrompted('writer', /about otters$/));
    expect(passes(result, (it) => it.toHavePrompted('writer', '"key"\nis C:\\new'))).toMatchInlineSnapshot(`
      expect(run).not.toHavePrompted("writer", "\\"key\\"\\nis C:\\\\new")

      writer's model was sent this in a tool result:

        "{\\"note\\":\\"the \\"key\\"\\nis C:\\\\new\\"}"

      Run completed in 4 steps
          coordinator
            → researcher
          researcher
            search({ q: "otters" }) = { note: "the \\"key\\"\\nis C:\\\\new" }
            → writer
        > writer
            "Otters hold hands."
    `);
    fails(result, (it) => it.toHavePrompted('coordinator', 'key'));
  });

  test('shows the last prompt', async () => {
    const result = await delegatingRun();
    expect(fails(result, (it) => it.toHavePrompted('analyst', 'Report on'))).toMatchInlineSnapshot(`
      expect(run).toHavePrompted("analyst", "Report on")

      In 2 steps, analyst's model was sent no such text. Its last prompt:

        system: "You are the analyst."
        user: "<Input>\\n              Count the otters\\n              </Input>"
        assistant: "search({\\"q\\":\\"otters\\"})"
        tool: "[\\"About otters.\\"]"

      Run completed in 4 steps
          manager
        >   ↳ analyst("Count the otters")
                search({ q: "otters" }) = ["About otters."]
                "I count 12."
            "There are 12 otters."
    `);
    expect(fails(result, (it) => it.toHavePrompted('writer', 'otters')).text).toContain(
      'writer never called its model.',
    );
  });

  test('refuses misuse, and a plain system', async () => {
    throws(await contentRun(), (it) => it.toHavePrompted('writer', ''), /The pattern must be .* but it is ""/);
    throws(await contentRun(), (it) => it.toHavePrompted('writer'), /The pattern must be .* but it is undefined/);
    expect(
      throws(await reportedRun({ agents: ['writer'] }), (it) => it.toHavePrompted('writer', 'otters')),
    ).toMatchInlineSnapshot(`
      expect(run).toHavePrompted("writer", "otters")

      The prompts of writer were not observed. A plain system does not report its model calls.

      Run completed
        > writer
    `);
  });
});

test('a misspelt name throws also for an asTool() agent that did not run', async () => {
  const result = await delegatingRun({ script: { manager: ['Done.'] } });
  expect(result).not.toDelegateTo('analyst');
  expect(throws(result, (it) => it.toDelegateTo('analist')).text).toContain('did you mean analyst?');
});
