import { generate } from '@deepagents/agent';
import { describeTeam, run } from 'agent-matchers';
import { tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { fails, passes, throws } from '../support/messages.ts';
import { contentTeam, hierarchy, looseTool, member, ownModel, searchTool } from '../support/teams.ts';

const wellWired = (assertion) => assertion.toBeWellWired();
const transfer = (name) => ({ tool: `transfer_to_${name}` });
/** Runs the framework alone, so that what goes wrong is none of our doing. */
async function bare(team) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  try {
    return await generate(team, 'Go', {});
  } finally {
    log.mockRestore();
  }
}
const outputsOf = ({ steps }) => steps.flatMap(({ toolResults }) => toolResults.map(({ output }) => output));

describe('findings', () => {
  test('a handoff to an agent that the first agent does not list', async () => {
    const researcher = member('researcher', {
      model: ownModel(transfer('writer'), 'Stuck.'),
      handoffs: [member('writer')],
    });
    const team = member('lead', { model: ownModel(transfer('researcher')), handoffs: [researcher] });
    const { steps, text } = await bare(team);
    expect(steps[1].content.at(-1)).toMatchObject({ type: 'tool-error', toolName: 'transfer_to_writer' });
    expect(text).toBe('Stuck.');
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - researcher cannot hand off to writer, because the first agent, lead, does not list it. Add writer to the handoffs of lead.
    `);
  });

  test('a transfer tool among the tools, to an agent that is not listed', async () => {
    const team = member('lead', {
      model: ownModel(transfer('writer'), 'Still me.'),
      tools: member('writer').handoffTool,
    });
    expect((await run(team, 'Go')).text).toBe('Still me.');
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - lead cannot hand off to writer, because the first agent, lead, does not list it. Add writer to the handoffs of lead.
    `);
  });

  test('different tools of one name', async () => {
    const clerk = member('clerk', {
      model: ownModel({ tool: 'search' }, 'Done.'),
      tools: { search: looseTool(() => 'archive') },
    });
    const team = member('lead', {
      model: ownModel({ tool: 'search' }, transfer('clerk')),
      tools: { search: looseTool(() => 'web') },
      handoffs: [clerk],
    });
    expect(outputsOf(await bare(team))).toEqual(['archive', 'Transfer successful to clerk.', 'archive']);
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - lead, clerk have different tools named search, and all of them will run the same one. Rename one, or share one tool.
    `);
  });

  test('tools with one body, of which only one needs approval', async () => {
    const refund = looseTool(() => 'Refunded.');
    const team = member('lead', {
      model: ownModel({ tool: 'refund' }, 'Done.'),
      tools: { refund: { ...refund, needsApproval: true } },
      handoffs: [member('clerk', { tools: { refund } })],
    });
    expect(outputsOf(await bare(team))).toEqual(['Refunded.']);
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - lead, clerk have different tools named refund, and all of them will run the same one. Rename one, or share one tool.
    `);
  });

  test.each([
    ['description', { description: 'Another.' }],
    ['input schema', { inputSchema: z.object({ id: z.number() }) }],
  ])('tools with one body and another %s', (_, change) => {
    const search = searchTool();
    const clerk = member('clerk', { tools: { search: { ...search, ...change } } });
    fails(member('lead', { tools: { search }, handoffs: [clerk] }), wellWired);
  });

  test('toTool() of an agent that is also a handoff', async () => {
    const writer = member('writer', { model: ownModel('Written.') });
    const team = member('lead', {
      model: ownModel({ ...transfer('writer'), input: { input: 'Write' } }),
      tools: writer.toTool(),
      handoffs: [writer],
    });
    expect(outputsOf(await bare(team))).toEqual(['Transfer successful to writer.']);
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - lead's tool transfer_to_writer never runs, because the handoff of that name takes its place. Rename the tool, with asTool() for a sub-agent.

      Not checked: The tools of the sub-agent writer are hidden.
    `);
  });

  test('names that collide once snake-cased', async () => {
    const handoffs = [
      member('FactChecker', { model: ownModel('First.') }),
      member('fact checker', { model: ownModel('Second.') }),
    ];
    const team = member('lead', { model: ownModel(transfer('fact_checker')), handoffs });
    expect((await bare(team)).text).toBe('First.');
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Two different agents in the handoffs of lead are both named fact_checker once snake-cased, so every handoff to that name reaches the same one. Rename one.
    `);
  });

  test("a specialist's handoff that reaches the first agent's namesake", async () => {
    const writer = (prompt) => member('writer', { prompt, model: ownModel(prompt) });
    const poet = member('poet', { model: ownModel(transfer('writer')), handoffs: [writer('Verse.')] });
    const team = member('lead', { model: ownModel(transfer('poet')), handoffs: [poet, writer('Prose.')] });
    expect((await bare(team)).text).toBe('Prose.');
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - Two different agents in the handoffs of lead, poet are both named writer once snake-cased, so every handoff to that name reaches the same one. Rename one.
    `);
  });

  test('namesakes in one list, whose prompts differ only once they are called', () => {
    const clerk = (name, job) => member(name, { prompt: () => `You do ${job}` });
    const team = member('lead', { handoffs: [clerk('SupportAgent', 'refunds'), clerk('support_agent', 'sales')] });
    expect(fails(team, wellWired).text).toContain('are both named support_agent');
  });

  test('namesakes that differ only in their model', () => {
    const handoffs = ['small', 'large'].map((modelId) =>
      member('writer', { model: new MockLanguageModelV3({ modelId }) }),
    );
    fails(member('lead', { handoffs }), wellWired);
  });

  test("a handoff target's output schema", async () => {
    const writer = member('writer', { model: ownModel('No JSON.'), output: z.object({ title: z.string() }) });
    const team = member('lead', { model: ownModel(transfer('writer')), handoffs: [writer] });
    expect((await bare(team)).output).toBe('No JSON.');
    expect(writer.model.doGenerateCalls[0].responseFormat?.schema).toBeUndefined();
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - The output schema of writer is ignored, because after a handoff only that of the first agent, lead, applies. Give lead that schema, or call writer with generate().
    `);
  });

  test("an output schema that differs from the first agent's", async () => {
    const writer = member('writer', { model: ownModel('{"score":1}'), output: z.object({ title: z.string() }) });
    const team = member('lead', {
      model: ownModel(transfer('writer')),
      output: z.object({ score: z.number() }),
      handoffs: [writer],
    });
    expect((await bare(team)).output).toEqual({ score: 1 });
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - The output schema of writer is ignored, because after a handoff only that of the first agent, lead, applies. Give lead that schema, or call writer with generate().
    `);
  });

  test('lazy handoffs that build each other without end', async () => {
    let built = 0;
    const ping = () => {
      if (++built > 5000) throw new Error('Still building');
      return member('ping', { handoffs: [pong] });
    };
    const pong = () => member('pong', { handoffs: [ping] });
    const team = member('lead', { handoffs: [ping, pong] });
    expect(fails(team, wellWired)).toMatchInlineSnapshot(`
      expect(team).toBeWellWired()

      Found 1 problem:
      - The lazy handoffs of ping, pong build new agents in a cycle, so a run never starts. Build each agent once, and return it from the lazy handoff.
    `);
    await expect(bare(team)).rejects.toThrow('Still building');
  });
});

describe('sound teams', () => {
  const pair = (first, second) => member('lead', { ...first, handoffs: [member('clerk', second)] });
  const search = searchTool();
  const analyst = member('analyst');
  const ask = analyst.asTool();
  const Report = z.object({ title: z.string() });
  const hosted = () => tool({ type: 'provider', id: 'openai.web_search', args: {}, inputSchema: z.object({}) });
  const writer = () => member('writer', { tools: { search: searchTool() }, output: z.object({ title: z.string() }) });

  test.each(
    Object.entries({
      'one agent': () => member('solo'),
      'a chain that the first agent lists': contentTeam,
      'sub-agents': hierarchy,
      'a cycle': () => {
        const ping = member('ping', { handoffs: [() => pong] });
        const pong = member('pong', { handoffs: [ping] });
        return ping;
      },
      'a cycle through a lazy handoff that builds its agent': () => {
        const lead = member('lead', { handoffs: [() => member('clerk', { handoffs: [lead] })] });
        return lead;
      },
      'a handoff to itself': () => {
        const solo = member('solo', { handoffs: [() => solo] });
        return solo;
      },
      'a lazy handoff that builds its agent, listed twice': () =>
        member('lead', { output: Report, handoffs: [writer, member('clerk', { handoffs: [writer] })] }),
      'a shared tool': () => pair({ tools: { search } }, { tools: { search } }),
      'a copy of a tool': () => pair({ tools: { search } }, { tools: { search: { ...search } } }),
      "a provider's tool, built twice": () => pair({ tools: { web: hosted() } }, { tools: { web: hosted() } }),
      'a shared sub-agent': () => pair({ tools: { ask } }, { tools: { ask } }),
      'a shared toTool()': () => pair({ tools: analyst.toTool() }, { tools: analyst.toTool() }),
      'a sub-agent with its own schema and namesake tool': () =>
        member('lead', { tools: { search, write: writer().asTool() } }),
      'a schema on the first agent only': () => pair({ output: Report }, {}),
      'a shared schema': () => pair({ output: Report }, { output: Report }),
      'equal schemas, with their fields in another order': () =>
        pair(
          { output: z.object({ a: z.string(), b: z.number() }) },
          { output: z.object({ b: z.number(), a: z.string() }) },
        ),
    }),
  )('%s', (_, build) => {
    passes(build(), wellWired);
  });

  test('it throws for schemas that cannot be compared', () => {
    const team = pair({ output: z3.object({ a: z3.string() }) }, { output: z3.object({ b: z3.string() }) });
    throws(team, wellWired, 'It is unknown whether clerk and lead have the same output schema');
  });

  test('it throws for namesake tools that may lead to different agents', () => {
    const team = pair({ tools: { ask } }, { tools: { ask: member('lawyer').asTool() } });
    throws(team, wellWired, 'It is unknown whether the tools named ask of lead, clerk lead to the same agent');
  });

  test('a team reads the same after a run that stubs its shared tool', async () => {
    const team = pair({ tools: { search } }, { tools: { search } });
    const before = describeTeam(team);
    await run(team, 'Go', {
      script: { lead: [{ tool: 'search', input: { q: 'otters' } }, 'Done.'] },
      tools: { search: () => 'stub' },
    });
    expect(describeTeam(team)).toEqual(before);
    passes(team, wellWired);
  });
});
