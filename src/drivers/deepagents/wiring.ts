import { originalOf } from '../../support/intercept.ts';
import { clashes, type TeamGraph, type TeamReading } from '../../trace/graph.ts';
import { printName, printNames } from '../../trace/print.ts';
import { isObject } from '../../trace/values.ts';
import type { Tool } from '../ai-sdk/types.ts';
import { type DeepAgent, isSubAgentTool, type Member, nameOf, targetOf } from './agent.ts';

/** How much longer than the team a chain of distinct agent objects may be, since copies can share a name. */
const SPARE_DEPTH = 100;

/** What would fail in production, and the checks that cannot be made. */
export function wiringFaults(root: DeepAgent, members: Member[], graph: TeamGraph): Omit<TeamReading, 'graph'> {
  const agents = members.map(({ agent }) => agent);
  const doubts: string[] = [];
  const findings = [
    ...endless(root, agents.length),
    ...unreachable(root, graph.handoffs),
    ...shadowed(root, members, doubts),
    ...collisions(root, agents),
    ...ignoredSchemas(root, agents, doubts),
  ];
  return { findings, doubts };
}

/** The framework collects tools by walking the handoffs until it meets no new agent object. */
function endless(root: DeepAgent, size: number): string[] {
  const seen = new Set<DeepAgent>();
  const stack = [{ agent: root, path: [nameOf(root)] }];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { agent, path } = next;
    if (seen.has(agent)) continue;
    seen.add(agent);
    if (path.length > size + SPARE_DEPTH) {
      const cycle = path.slice(path.lastIndexOf(nameOf(agent), -2)).sort();
      return [
        `The lazy handoffs of ${printNames(cycle)} build new agents in a cycle, so a run never starts. Build each agent once, and return it from the lazy handoff.`,
      ];
    }
    stack.push(...agent.toHandoffs().map((target) => ({ agent: target, path: [...path, nameOf(target)] })));
  }
  return [];
}

/** The framework has transfer tools only for the first agent, and for those that it lists. */
function unreachable(root: DeepAgent, handoffs: { from: string; to: string }[]): string[] {
  const listed = [root, ...root.toHandoffs()].map(nameOf);
  const first = printName(nameOf(root));
  return handoffs
    .filter(({ to }) => !listed.includes(to))
    .map(
      ({ from, to }) =>
        `${printName(from)} cannot hand off to ${printName(to)}, because the first agent, ${first}, does not list it. Add ${printName(to)} to the handoffs of ${first}.`,
    );
}

/** All agents' tools go into one set, by name. */
function shadowed(root: DeepAgent, members: Member[], doubts: string[]): string[] {
  const tools = members.flatMap((member) =>
    Object.entries(member.tools).map(([name, tool]) => ({ owner: member.name, name, tool })),
  );
  const transfers = [root, ...root.toHandoffs()].map((agent) => agent.handoffToolName);
  const namesakes = clashes(tools, ({ name }) => name, isSameTool).map(
    ([name, owners]) =>
      `${printNames(owners.map(({ owner }) => owner))} have different tools named ${printName(name)}, and all of them will run the same one. Rename one, or share one tool.`,
  );
  // `toTool()` names its tool after the agent. `asTool()` hides whose it is.
  const subAgentTools = tools.filter(({ name, tool }) => isSubAgentTool(tool) && targetOf(name) === undefined);
  const hasSameBody = (a: { tool?: Tool }, b: { tool?: Tool }): boolean =>
    originalOf(a.tool?.execute) === originalOf(b.tool?.execute);
  for (const [name, owners] of clashes(subAgentTools, (entry) => entry.name, hasSameBody))
    doubts.push(
      `It is unknown whether the tools named ${printName(name)} of ${printNames(owners.map(({ owner }) => owner))} lead to the same agent, and all of them will run the same one. Call asTool() once and share that tool, or rename one.`,
    );
  const replaced = tools.flatMap(({ owner, name }) =>
    transfers.includes(name)
      ? `${printName(owner)}'s tool ${printName(name)} never runs, because the handoff of that name takes its place. Rename the tool, with asTool() for a sub-agent.`
      : [],
  );
  return [...namesakes, ...replaced];
}

/** Each call of `asTool()` gives a new body, and hides whose it is. A provider's tool has only its settings. */
function isSameTool({ tool: a }: { tool?: Tool }, { tool: b }: { tool?: Tool }): boolean {
  if (a === b || (isSubAgentTool(a) && isSubAgentTool(b) && a?.description === b?.description)) return true;
  const fingerprint = (tool: Tool | undefined): string =>
    JSON.stringify([
      JSON.stringify(tool, ['type', 'id', 'description']),
      tool?.args,
      String(tool?.needsApproval ?? false),
      shapeOf(tool?.inputSchema),
    ]);
  return originalOf(a?.execute) === originalOf(b?.execute) && fingerprint(a) === fingerprint(b);
}

/** A lazy handoff may build its agent anew, so agents in different lists are compared by instructions, tools and model. */
function collisions(root: DeepAgent, agents: DeepAgent[]): string[] {
  const listed = agents.flatMap((by) => by.toHandoffs().map((agent) => ({ by, agent })));
  const fingerprint = ({ handoff: { instructions, tools }, model }: DeepAgent): string =>
    JSON.stringify([String(instructions), Object.keys(tools).sort(), isObject(model) ? model.modelId : model]);
  return clashes(
    [{ by: root, agent: root }, ...listed],
    ({ agent }) => nameOf(agent),
    (a, b) =>
      a.agent === b.agent || ((a.by !== b.by || a.agent === root) && fingerprint(a.agent) === fingerprint(b.agent)),
  ).map(
    ([name, same]) =>
      `Two different agents in the handoffs of ${printNames(same.map(({ by }) => nameOf(by)))} are both named ${printName(name)} once snake-cased, so every handoff to that name reaches the same one. Rename one.`,
  );
}

function ignoredSchemas(root: DeepAgent, agents: DeepAgent[], doubts: string[]): string[] {
  const first = printName(nameOf(root));
  return agents.flatMap((agent) => {
    if (!agent.output || agent.output === root.output) return [];
    const name = printName(nameOf(agent));
    const [declared, applied] = [shapeOf(agent.output), shapeOf(root.output)];
    if (root.output && (declared === undefined || applied === undefined)) {
      doubts.push(
        `It is unknown whether ${name} and ${first} have the same output schema, since one gives no JSON Schema. Give both the same schema object.`,
      );
      return [];
    }
    if (root.output && declared === applied) return [];
    return `The output schema of ${name} is ignored, because after a handoff only that of the first agent, ${first}, applies. Give ${first} that schema, or call ${name} with generate().`;
  });
}

/** A schema as text, whatever the order of its fields. Zod 3 gives no JSON Schema, nor does Zod 4 for a date. */
function shapeOf(schema: unknown): string | undefined {
  const inOrder = (key: string, value: unknown): unknown => {
    if (Array.isArray(value)) return key === 'required' || key === 'enum' ? value.toSorted() : value;
    return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  };
  try {
    const jsonSchema = Reflect.get(schema as object, '~standard').jsonSchema as { input(options: object): unknown };
    return JSON.stringify(jsonSchema.input({ target: 'draft-07' }), inOrder);
  } catch {
    return undefined;
  }
}
