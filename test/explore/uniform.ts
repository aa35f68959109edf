// The search that the benchmark compares ours with. It has our values, from the prompt and from earlier results, and
// lacks only the guidance: at each step it picks evenly among an answer, each action, and a pair of actions.
import { exploreWith } from '../../src/explore/explore.ts';
import { drawAllowed } from '../../src/explore/moves.ts';
import { Random } from '../../src/explore/random.ts';

function uniform({ seed, steps }) {
  const random = new Random(seed);
  const callTo = (action, pool) => {
    const fault = random.pick([undefined, ...(action.canThrow ? ['tool'] : []), ...(action.invalid ? ['input'] : [])]);
    return {
      action,
      fault,
      input: fault === 'input' ? action.invalid.input : drawAllowed(action.domain, pool, random),
    };
  };
  return {
    isComplete: false,
    beginRun() {},
    endRun() {},
    approve: () => random.chance(0.5),
    choose({ actions, answers, mayAnswer, mayPair, mayFail }, pool, earlier) {
      const moves = [
        ...actions.map((action) => () => ({ calls: [callTo(action, pool)] })),
        mayAnswer && (() => ({ answer: drawAllowed(answers, pool, random) })),
        mayPair && actions.length > 0 && (() => ({ calls: [0, 1].map(() => callTo(random.pick(actions), pool)) })),
        mayFail && (() => ({ fails: true })),
      ];
      return earlier.length < steps ? random.pick(moves.filter(Boolean))() : undefined;
    },
  };
}

export const exploreUniformly = (...args) => exploreWith(uniform, ...args);
