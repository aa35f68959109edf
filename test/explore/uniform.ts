// The search that the benchmark compares ours with. It has our values, from the prompt and from earlier results, and
// lacks only the guidance: at each step it picks evenly among an answer, each action, and a pair of actions.
import { explore } from '../../src/explore/explore.ts';
import { settingsOf } from '../../src/explore/options.ts';
import { Random } from '../../src/explore/random.ts';
import { GuidedSearch } from '../../src/explore/search.ts';

function uniform({ seed, steps }) {
  const random = new Random(seed);
  const callTo = (action, pool) => {
    const fault = random.pick([
      undefined,
      ...(action.canThrow ? ['tool'] : []),
      ...(action.invalidInput ? ['input'] : []),
    ]);
    return {
      action,
      fault,
      input: fault === 'input' ? action.invalidInput : action.domain.draw(pool, random),
    };
  };
  return {
    beginRun() {},
    endRun() {},
    approve: () => random.chance(0.5),
    choose({ actions, answers, mayAnswer, mayPair, mayFail }, pool, earlier) {
      const moves = [
        ...actions.map((action) => () => ({ calls: [callTo(action, pool)] })),
        mayAnswer && (() => ({ answer: answers.draw(pool, random) })),
        mayPair && actions.length > 0 && (() => ({ calls: [0, 1].map(() => callTo(random.pick(actions), pool)) })),
        mayFail && (() => ({ fails: true })),
      ];
      return earlier.length < steps ? random.pick(moves.filter(Boolean))() : undefined;
    },
  };
}

// The benchmark bundles this file with a copy of the source, so the package's own search keeps its methods.
export function exploreUniformly(team, prompt, rule, options) {
  Object.assign(GuidedSearch.prototype, uniform(settingsOf(options)));
  return explore(team, prompt, rule, options);
}
