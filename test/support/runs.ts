import { run } from 'agent-matchers';
import { contentScript, contentTeam, hierarchy, looseTool, member } from './teams.ts';

export const contentRun = (options = {}) =>
  run(contentTeam(), 'Write about otters', { script: contentScript, ...options });

export const delegatingRun = (options = {}) =>
  run(hierarchy(), 'Report on otters', {
    script: {
      manager: [{ delegate: 'analyst', input: 'Count the otters' }, 'There are 12 otters.'],
      analyst: [{ tool: 'search', input: { q: 'otters' } }, 'I count 12.'],
    },
    ...options,
  });

/** One agent plays these turns and answers. A tool that is not in `bodies` returns "ok". */
export function soloRun(turns, bodies = {}, options = {}) {
  const names = turns.flat().flatMap((call) => (call.tool && !call.refused ? call.tool : []));
  const tools = Object.fromEntries(
    [...names, ...Object.keys(bodies)].map((name) => [name, looseTool(bodies[name] ?? (() => 'ok'))]),
  );
  return run(member('clerk', { tools }), 'Go', { script: { clerk: [...turns, 'Done.'] }, ...options });
}

/** Two agents that hand off to each other until the framework's cap. */
export function pingPongRun() {
  const ping = member('ping', { handoffs: [() => pong] });
  const pong = member('pong', { handoffs: [ping] });
  return run(ping, 'Go', { script: { ping: () => ({ handoff: 'pong' }), pong: () => ({ handoff: 'ping' }) } });
}

/** A plain system that makes these callbacks, and returns `result`. */
export function plainRun(act, result = { result: 'Done.' }, options = {}) {
  const invoke = async (_input, { callbacks }) => {
    await act(callbacks);
    return result;
  };
  return run({ invoke }, 'Go', options);
}

export const reportedRun = (result) => plainRun(() => {}, result);
