import { BOOLEAN, check, checkOptions, listOf } from '../src/support/check.ts';
import { UsageError } from '../src/support/usage-error.ts';
import { printNames } from '../src/trace/print.ts';
import { agentsThatRan } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { eventReader } from './support/expected-events.ts';
import { NAME, OTHER_AGENTS } from './support/subject.ts';
import { trajectoryVerdict } from './support/trajectory.ts';
import type { Name, OrderOptions } from './types.ts';

export const toHaveInvolvedAgents: Matcher = defineMatcher(
  'toHaveInvolvedAgents',
  (subject, names: Name[], options?: OrderOptions) => {
    check(names, listOf("a list of names, such as ['writer']", NAME), 'The agents');
    checkOptions(options, { ordered: BOOLEAN, exact: BOOLEAN }, 'toHaveInvolvedAgents');
    if (names.length === 0)
      throw new UsageError('The list of agents is empty, so this cannot fail. Name at least one.');
    const wanted = names.map((name) => subject.agent(name));
    subject.requireAgents();

    const { activations } = subject;
    const ran = `Agents that ran: ${agentsThatRan(subject)}.`;
    const missing = wanted.filter(({ test }) => !activations.some(({ agent }) => test(agent)));
    if (missing.length > 0) {
      const labels = missing.map(({ label }) => label).join(', ');
      if (missing.every(({ isKnown }) => !isKnown)) subject.require({ about: 'agents' }, `whether ${labels} ran`);
      return { pass: false, explain: () => ({ text: `${labels} never ran.\n${ran}` }) };
    }
    const others = activations.filter(({ agent }) => !wanted.some(({ test }) => test(agent)));
    if (options?.exact && others.length > 0) {
      const text = `${printNames(others.map(({ agent }) => agent))} also ran, which \`exact\` forbids.`;
      return { pass: false, explain: () => ({ text, marks: others }) };
    }
    if (options?.exact) subject.require(OTHER_AGENTS);
    const marks = activations.filter(({ agent }) => wanted.some(({ test }) => test(agent)));
    if (!options?.ordered) return { pass: true, explain: () => ({ text: ran, marks }) };
    const read = eventReader(subject);
    const groups = names.map((agent) => [{ ...read({ agent }, 'The agent'), label: () => subject.agent(agent).label }]);
    return trajectoryVerdict(subject, groups);
  },
);
