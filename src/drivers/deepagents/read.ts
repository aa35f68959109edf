import { clashes, emptyGraph, type Reading } from '../../team/graph.ts';
import { printName, printNames } from '../../trace/print.ts';
import type { Tool } from '../ai-sdk/types.ts';
import { originalOf } from '../intercept.ts';
import { type DeepAgent, isSubAgentTool, isTransferTool, reachableFrom, TRANSFER_PREFIX } from './agent.ts';

const nameOf = (agent: DeepAgent): string => agent.handoff.name;

export function readDeepAgents(root: DeepAgent): Reading {
  const graph = emptyGraph(nameOf(root));
  const members = reachableFrom(root);
  for (const { agent, handoffs } of members) {
    const from = nameOf(agent);
    graph.agents.push(from);
    graph.handoffs.push(...handoffs.map((to) => ({ from, to })));
    for (const [name, tool] of ownTools(agent)) {
      graph.tools.push({ agent: from, name });
      if (!isSubAgentTool(tool)) continue;
      const to = name.startsWith(TRANSFER_PREFIX) ? name.slice(TRANSFER_PREFIX.length) : undefined;
      if (to !== undefined) graph.delegations.push({ from, to });
      graph.hidden.push(
        to === undefined
          ? `The agent behind ${from}'s tool ${name} is hidden, as are its tools.`
          : `The tools of the sub-agent ${to} are hidden.`,
      );
    }
  }
  graph.agents.push(...graph.delegations.map(({ to }) => to));
  const agents = members.map(({ agent }) => agent);
  return {
    graph,
    findings: [
      ...unreachable(root, graph.handoffs),
      ...shadowed(root, agents),
      ...collisions(root, agents),
      ...ignoredSchemas(root, agents),
    ],
  };
}

function ownTools({ handoff }: DeepAgent): [string, Tool | undefined][] {
  return Object.entries(handoff.tools).filter(([name, tool]) => !isTransferTool(name, tool));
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
function shadowed(root: DeepAgent, agents: DeepAgent[]): string[] {
  const tools = agents.flatMap((agent) =>
    ownTools(agent).map(([name, tool]) => ({ owner: nameOf(agent), name, tool })),
  );
  const transfers = [root, ...root.toHandoffs()].map((agent) => agent.handoffToolName);
  return [
    ...clashes(
      tools,
      ({ name }) => name,
      (a, b) => isSameTool(a.tool, b.tool),
    ).map(
      ([name, owners]) =>
        `${printNames(owners.map(({ owner }) => owner))} have different tools named ${printName(name)}, and all of them will run the same one. Rename one, or share one tool.`,
    ),
    ...tools
      .filter(({ name }) => transfers.includes(name))
      .map(
        ({ owner, name }) =>
          `${printName(owner)}'s tool ${printName(name)} never runs, because the handoff of that name takes its place. Rename the tool, with asTool() for a sub-agent.`,
      ),
  ];
}

/** Each call of `asTool()` gives a new body, and hides whose it is. A provider's tool has only its settings. */
function isSameTool(a: Tool | undefined, b: Tool | undefined): boolean {
  if (a === b || (isSubAgentTool(a) && isSubAgentTool(b) && a?.description === b?.description)) return true;
  if (a?.execute || b?.execute) return originalOf(a?.execute) === originalOf(b?.execute);
  return (
    JSON.stringify(a, ['type', 'id', 'description']) === JSON.stringify(b, ['type', 'id', 'description']) &&
    JSON.stringify(a?.args) === JSON.stringify(b?.args)
  );
}

/** A lazy handoff may build its agent anew each time, so two agents are the same if they say and have the same. */
function collisions(root: DeepAgent, agents: DeepAgent[]): string[] {
  const listed = [
    { by: root, agent: root },
    ...agents.flatMap((by) => by.toHandoffs().map((agent) => ({ by, agent }))),
  ];
  const looks = ({ handoff }: DeepAgent): string =>
    JSON.stringify([String(handoff.instructions), Object.keys(handoff.tools)]);
  return clashes(
    listed,
    ({ agent }) => nameOf(agent),
    (a, b) => looks(a.agent) === looks(b.agent),
  ).map(
    ([name, same]) =>
      `Two different agents in the handoffs of ${printNames(same.map(({ by }) => nameOf(by)))} are both named ${printName(name)} once snake-cased, so only one is ever reached. Rename one.`,
  );
}

function ignoredSchemas(root: DeepAgent, agents: DeepAgent[]): string[] {
  const first = printName(nameOf(root));
  const shapeOf = ({ output }: DeepAgent): string | undefined => JSON.stringify(jsonSchemaOf(output));
  return agents
    .filter(
      (agent) =>
        agent.output &&
        agent.output !== root.output &&
        (shapeOf(agent) === undefined || shapeOf(agent) !== shapeOf(root)),
    )
    .map(
      (agent) =>
        `The output schema of ${printName(nameOf(agent))} is ignored, because after a handoff only that of the first agent, ${first}, applies. Give ${first} that schema, or call ${printName(nameOf(agent))} with generate().`,
    );
}

function jsonSchemaOf(schema: unknown): unknown {
  try {
    return (schema as { '~standard': { jsonSchema: { input(options: object): unknown } } })[
      '~standard'
    ].jsonSchema.input({ target: 'draft-07' });
  } catch {
    return undefined;
  }
}
