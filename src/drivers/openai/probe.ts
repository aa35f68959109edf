import { ScriptPlayer } from '../../script/player.ts';
import { runInScope, scopes } from '../../session/scope.ts';
import { Session } from '../../session/session.ts';
import { eventsOf } from '../../trace/events.ts';
import { OPENAI_AGENTS } from './private-api.ts';
import type { Framework } from './types.ts';

/** The copies of the framework whose tools are known to pass through our gate. */
const proven = new WeakSet<Framework>();
const PROBE = 'agent-matchers-probe';

export const isProbe = (): boolean => scopes.getStore()?.session.options.name === PROBE;

/**
 * Tries our tool gate on a small team of our own, and says what went wrong, if anything. The gate goes up on an event,
 * so its absence would otherwise show only after one of the app's stubbed tools had really run.
 */
export async function probeTools(framework: Framework): Promise<string | undefined> {
  if (proven.has(framework) || isProbe()) return undefined;
  // A test's own spy on the runner would count our run, and its mock would answer it.
  if ('_isMockFunction' in framework.Runner.prototype.run && !OPENAI_AGENTS.isNewer) return undefined;
  let hasBypassedStub = false;
  const bodies = {
    stubbed: () => {
      hasBypassedStub = true;
    },
    throwing: () => Promise.reject(new Error('Expected')),
  };
  const errors: unknown[] = [];
  const errorFunction = (_context: unknown, error: unknown): string => String(errors.push(error));
  const parameters = { type: 'object' as const, properties: {}, required: [], additionalProperties: false as const };
  const script = { [PROBE]: [[{ tool: 'stubbed' }, { tool: 'throwing' }], 'Done.'] };
  const replies = new ScriptPlayer(script, () => []);
  const session = new Session({ name: PROBE, replies, tools: { stubbed: () => '' } });
  const { trace, misuse } = await runInScope(session, async () => {
    const tools = Object.entries(bodies).map(([name, execute]) =>
      framework.tool({ name, description: name, parameters, execute, errorFunction }),
    );
    await new framework.Runner({ tracingDisabled: true }).run(new framework.Agent({ name: PROBE, tools }), 'Go');
    return { status: 'completed' };
  });

  if (hasBypassedStub) return 'It runs a tool without reporting the call, so a stub could not replace it.';
  // One of our other guards stopped the probe. On a tested release it will stop the app's run too, in its own words.
  if (misuse) return OPENAI_AGENTS.isUntested ? misuse.message : undefined;
  const [stubbed, throwing] = eventsOf(trace).tools.map(({ call }) => call.status);
  if (stubbed !== 'ok' || errors.length > 1) return "It gives no way to put a stub in place of a tool's body.";
  if (throwing !== 'error' && !trace.gaps.some(({ affects }) => affects.includes('errors')))
    return 'It gives no way to see that a tool threw.';
  proven.add(framework);
  return undefined;
}
