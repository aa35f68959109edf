import { eventsOf, isContinuation, withGuardrails } from '../trace/events.ts';
import type { Redaction } from '../trace/masking.ts';
import { overlapping } from '../trace/order.ts';
import { ENDINGS } from '../trace/outline.ts';
import { print } from '../trace/print.ts';
import type { Branch, CallSpan, StepSpan, Trace } from '../trace/types.ts';
import { label, message } from './mermaid-text.ts';

type Work = StepSpan | CallSpan | Branch;

/** A masked run as the lines of a Mermaid sequence diagram. A key in `redact` prints its mask as an outline does. */
export function sequenceDiagram(trace: Trace, redact: Redaction): string[] {
  const activations = eventsOf(trace).agents.map(({ activation }) => activation);
  const agents = [...new Set(activations.map(({ agent }) => agent))];
  const agentById = new Map(activations.map(({ id, agent }) => [id, agent]));
  const handedOff = new Set(activations.flatMap(({ arrivals }) => arrivals.map(({ from }) => from)));
  const idOf = (agent: string): string => `a${agents.indexOf(agent)}`;
  const textOf = (value: unknown): string => (typeof value === 'string' ? value : print(value, redact));

  function branchLines(branch: Branch, caller: string): string[] {
    return branch.activations.flatMap((activation, index) => {
      const { agent, input, error } = activation;
      const id = idOf(agent);
      const lines: string[] = [];
      if (index === 0 && !isContinuation(branch))
        lines.push(`${caller}->>${id}: ${message(textOf(input ?? 'starts'))}`);
      for (const { from, via } of activation.arrivals)
        lines.push(`${idOf(agentById.get(from) ?? agent)}->>${id}: handoff${via === 'code' ? ' by code' : ''}`);
      const work = overlapping(activation.work).flatMap((group) => inParallel(group, id));
      const answer = 'answer' in activation && message(textOf(activation.answer));
      const receiver = handedOff.has(activation.id) ? `Note over ${id}` : `${id}-->>${caller}`;
      const failure = error && message(`failed: ${textOf(error.message)}`);
      return lines.concat(work, answer ? `${receiver}: ${answer}` : [], failure ? `${id}--x${caller}: ${failure}` : []);
    });
  }

  function workLines(item: Work, id: string): string[] {
    if (item.kind === 'branch') return branchLines(item, id);
    if (item.kind === 'step')
      return inParallel(
        item.requests.filter((request) => request.kind === 'call'),
        id,
      );
    if (item.guardrails)
      return withGuardrails(item).flatMap((part) =>
        workLines(part === item ? { ...item, guardrails: undefined } : part, id),
      );
    const delegated = overlapping(item.branches).flatMap((group) => inParallel(group, id));
    if (item.wrapper && item.branches.length > 0) return delegated;
    const ending = item.status === 'ok' ? '' : `${item.status}: `;
    const call = `${ending}${item.name}(${'input' in item ? textOf(item.input) : ''})`;
    return [`${id}->>${id}: ${message(call)}`, ...delegated];
  }

  function inParallel(items: Work[], id: string): string[] {
    const parts = items.map((item) => workLines(item, id));
    if (parts.length < 2) return parts.flat();
    return [
      ...parts.flatMap((part, index) => [index === 0 ? 'par' : 'and', ...part.map((line) => `  ${line}`)]),
      'end',
    ];
  }

  return [
    'actor user as User',
    ...agents.map((agent) => `participant ${idOf(agent)} as ${label(agent)}`),
    ...overlapping(trace.branches).flatMap((group) => inParallel(group, 'user')),
    ...(trace.status === 'completed' ? [] : [`Note over user: ${message(`The run ${ENDINGS[trace.status]}`)}`]),
  ];
}
