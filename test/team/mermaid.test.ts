// Mermaid's own parser reads such diagrams in test/package/page.mjs.
import { generate } from '@deepagents/agent';
import { run, toMermaid } from 'agent-matchers';
import { expect, test } from 'vitest';
import { shown } from '../support/messages.ts';
import { contentRun, delegatingRun, soloRun } from '../support/runs.ts';
import { contentTeam, hierarchy, member } from '../support/teams.ts';

const diagram = (...args) => shown(toMermaid(...args));

test('a team is a flowchart of its handoffs, delegations and tools', () => {
  expect(diagram(contentTeam())).toMatchInlineSnapshot(`
    flowchart LR
      a0["coordinator"]
      a1["researcher"]
      a2["writer"]
      a0 --> a1
      a0 --> a2
      a1 --> a2
      a1 --- t0(["search"])
  `);
  expect(diagram(hierarchy())).toMatchInlineSnapshot(`
    flowchart LR
      a0["manager"]
      a1["writer"]
      a0 -. delegates .-> a1
      a0 --- t0(["analyst"])
      a0 --- t1(["transfer_to_writer"])
  `);
});

test('a run is a sequence diagram, also once it is saved', async () => {
  const result = await contentRun();
  expect(diagram(result)).toMatchInlineSnapshot(`
    sequenceDiagram
      actor user as User
      participant a0 as coordinator
      participant a1 as researcher
      participant a2 as writer
      user->>a0: Write about otters
      a0->>a1: handoff
      a1->>a1: search({ q: "otters" })
      a1->>a2: handoff
      a2-->>user: Otters hold hands.
  `);
  expect(toMermaid(JSON.parse(JSON.stringify(result)))).toBe(toMermaid(result));
});

test("a sub-agent's answer goes to its parent", async () => {
  expect(diagram(await delegatingRun())).toMatchInlineSnapshot(`
    sequenceDiagram
      actor user as User
      participant a0 as manager
      participant a1 as analyst
      user->>a0: Report on otters
      a0->>a1: Count the otters
      a1->>a1: search({ q: "otters" })
      a1-->>a0: I count 12.
      a0-->>user: There are 12 otters.
  `);
});

test('parallel work, handoffs by code and a failure', async () => {
  const team = async (prompt) => {
    await Promise.all(['diet', 'sleep'].map((name) => generate(member(name), prompt, {})));
    return generate(member('writer'), prompt, {});
  };
  const script = { diet: ['Fish'], sleep: ['Afloat'], writer: [{ error: 'Overloaded' }] };
  expect(diagram(await run(team, 'Go', { script, throwOnError: false }))).toMatchInlineSnapshot(`
    sequenceDiagram
      actor user as User
      participant a0 as diet
      participant a1 as sleep
      participant a2 as writer
      par
        user->>a0: Go
        Note over a0: Fish
      and
        user->>a1: Go
        Note over a1: Afloat
      end
      a0->>a2: handoff by code
      a1->>a2: handoff by code
      a2--xuser: failed: Overloaded
      Note over user: The run failed
  `);
});

test('`redact` masks a value wherever it is repeated', async () => {
  const result = await soloRun([
    { tool: 'login', input: { pin: 'hunter2' } },
    { tool: 'note', input: { text: 'It is hunter2' } },
  ]);
  expect(toMermaid(result).match(/hunter2/g)).toHaveLength(2);
  expect(toMermaid(result, { redact: ['pin'] })).not.toContain('hunter2');
});

test('a backslash stays one', async () => {
  expect(toMermaid(await run(member('clerk'), 'C:\\new', { script: { clerk: ['Hi'] } }))).toContain('C#58;#92;new');
});

test('misuse', async () => {
  expect(() => toMermaid(() => 'Hi')).toThrow('A function declares nothing');
  expect(() => toMermaid(contentTeam(), { redacts: [] })).toThrow('Did you mean `redact`?');
  const running = contentRun();
  expect(() => toMermaid(running)).toThrow('Did you forget await?');
  await running;
});
