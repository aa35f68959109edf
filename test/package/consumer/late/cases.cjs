// Each framework is first loaded during a run, so these cases need a process, or a test file, of their own.
const assert = require('node:assert/strict');
const agents = require('./agents.cjs');

const NODE = Number.parseInt(process.versions.node, 10);
const SCRIPT = { late: [{ tool: 'refund' }, 'Done.'] };
const MARKS = ['ls:tracing_async_local_storage', 'openai.agents.core.traceProvider', 'mastra.storage.runFenceContext'];

/** Which frameworks have left a mark. */
function loaded() {
  return [
    ...MARKS.filter((mark) => Reflect.get(globalThis, Symbol.for(mark))),
    ...Object.keys(globalThis).filter((key) => key.startsWith('lc_')),
    ...Object.keys(require.cache).filter((file) => /@vercel.oidc/.test(file)),
  ];
}

/**
 * The tests by their names. `start(name)` loads a framework and runs its agent. A framework in `refuses` must stop the
 * run instead. With `preloads`, the runner cannot load ES modules without waiting.
 */
module.exports = ({ run }, start, { isCommonJs, refuses = [], preloads } = {}) => {
  const names = Object.keys(agents).filter(
    (name) => (name !== 'mastra' || NODE >= 22) && !(isCommonJs && agents[name].isEsmOnly),
  );
  const traces = (name) => async () => {
    const team = async () => void (await start(name));
    const result = await run(team, 'Go', { script: SCRIPT, tools: { refund: () => 'stub' }, timeout: 100_000 }).catch(
      (error) => {
        assert.ok(refuses.includes(name), error);
        assert.match(String(error), /^UsageError: \S+ was first imported during the run, too late/);
      },
    );
    // A stopped run's agent goes on for a moment.
    await new Promise((resolve) => setTimeout(resolve, 100));
    assert.equal(globalThis.realRuns, undefined);
    if (refuses.includes(name)) return assert.equal(result, undefined);
    const calls = result.toolCalls.map(({ by, name, output }) => `${by} ${name} ${output}`);
    assert.equal(`${calls}; ${result.steps.length} steps`, 'late refund stub; 2 steps');
  };
  return Object.entries({
    'a first run loads no framework': async () => {
      await run(() => 'Done.', 'Go');
      await run({ invoke: () => 'Done.' }, 'Go');
      assert.equal(loaded().length > 0, preloads === true, String(loaded()));
    },
    ...Object.fromEntries(names.map((name) => [`${name} is traced, scripted and stubbed`, traces(name)])),
  });
};
