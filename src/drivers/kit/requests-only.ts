import type { AgentPatterns } from '../../session/options.ts';
import type { Session } from '../../session/session.ts';

/** Names each agent's requests by its instructions. An agent that shares them, or gets them from a function, has no name. */
export function namesByInstructions(agents: [name: string, instructions: unknown][]): AgentPatterns {
  const texts = agents.flatMap(([, text]) => (typeof text === 'string' && text !== '' ? text : []));
  // A framework may add to the instructions, and one agent's may hold another's.
  const longestIn = (sent: string): string | undefined =>
    texts.filter((text) => sent.includes(text)).sort((a, b) => b.length - a.length)[0];
  const named = agents.filter(([, text]) => texts.filter((other) => other === text).length === 1);
  return Object.fromEntries(
    named.map(([name, text]) => [name, ({ instructions }) => longestIn(instructions) === text]),
  );
}

/** Without a driver, only a model's HTTP request can be answered, read or kept from a stubbed tool. This model may send none. */
export function guardUnknownModel(session: Session): void {
  const problem = "An agent's model is not known to send HTTP requests";
  if (session.isOffline || session.stubs.areInForce)
    session.refuse(`${problem}, so no script, cassette, stub or \`realTools\` can hold for it. It was not called.`);
  session.recorder.noteUnobserved(`${problem}, so its calls may be missing.`);
}
