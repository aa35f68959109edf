// The ways in which an app imports a framework late. LATE picks one.
import agents from './agents.cjs';

const WAYS = {
  async 'in-turn'(name) {
    const modules = [];
    for (const module of agents[name].modules) modules.push(await import(module));
    return agents[name].build(...modules)();
  },
  async 'at-once'(name) {
    return agents[name].build(...(await Promise.all(agents[name].modules.map((module) => import(module)))))();
  },
  'top-level': (name) => import(`./top-level/${name}.mjs`),
};

export const start = WAYS[process.env.LATE];
// Mastra's generate() must be hooked before it begins.
export const refuses = process.env.LATE === 'top-level' ? ['mastra'] : [];
