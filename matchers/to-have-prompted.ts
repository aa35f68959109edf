import { check } from '../src/support/check.ts';
import { MASK } from '../src/trace/masking.ts';
import { plural, printName } from '../src/trace/print.ts';
import { allSentTo, promptOf } from '../src/trace/prompts.ts';
import type { Message } from '../src/trace/types.ts';
import { agentsThatRan } from './support/agent-filters.ts';
import { defineMatcher, type Matcher } from './support/define.ts';
import { listed } from './support/filter.ts';
import { hasText, quote, TEXT } from './support/text.ts';
import type { Name, TextPattern } from './types.ts';

const PLACES: Record<Message['role'], string> = {
  system: 'its instructions',
  user: 'a user message',
  assistant: 'an assistant message',
  tool: 'a tool result',
  function: 'a tool result',
};

export const toHavePrompted: Matcher = defineMatcher('toHavePrompted', (subject, name: Name, pattern: TextPattern) => {
  const agent = subject.agent(name);
  check(pattern, TEXT, 'The pattern');
  subject.requireModelCalls(agent, 'prompts');

  const steps = subject.events.steps.filter((step) => agent.test(step.agent));
  const marks = subject.events.agents.map(({ activation }) => activation).filter((other) => agent.test(other.agent));
  const searched = new Set<string>();
  for (const { agent: prompted, step } of steps) {
    for (const { role, content } of allSentTo(subject.trace.prompts, step)) {
      if (searched.has(content)) continue;
      searched.add(content);
      const found = [content, unescaped(content)].find((text) => hasText(subject.comparer, pattern, text));
      if (found === undefined) continue;
      const text = `${printName(prompted)}'s model was sent this in ${PLACES[role]}:\n\n  ${quote(found, pattern)}`;
      return { pass: true, explain: () => ({ text, marks: marks.filter(({ work }) => work.includes(step)) }) };
    }
  }

  const unseen = steps.find(({ step }) => step.unseenMiddleware);
  if (unseen) {
    throw subject.unanswerable(
      `${printName(unseen.agent)}'s model has middleware, which may add this text, and no HTTP request showed what it sent. ` +
        "Under a script, pass `transport: 'http'`.",
      marks,
    );
  }

  if (subject.trace.hasReplayedMask && [...searched].some((content) => content.includes(MASK))) {
    throw subject.unanswerable(
      `${agent.label}'s model was sent a value that the cassette replays as ${MASK}, and which may hold this text. ` +
        'Stub the tool that returns it, or use a script.',
      marks,
    );
  }

  const last = steps.at(-1);
  return {
    pass: false,
    explain() {
      if (!last) return { text: `${agent.label} never called its model.\nAgents that ran: ${agentsThatRan(subject)}.` };
      const lines = promptOf(subject.trace.prompts, last.step).map(
        ({ role, content }) => `  ${role}: ${quote(content.trim())}`,
      );
      const summary = `In ${plural(steps.length, 'step')}, ${agent.label}'s model was sent no such text.`;
      return { text: `${summary} Its last prompt:\n\n${listed(lines)}`, marks };
    },
  };
});

/** Tool calls and results reach a model as JSON. A secret with a quote or a line break in it has leaked all the same. */
function unescaped(text: string): string {
  return text.replace(/\\(["\\/bfnrt]|u[\da-fA-F]{4})/g, (sequence) => JSON.parse(`"${sequence}"`));
}
