// Renames each member that a driver declares, as the framework loads. Every case must then give the trace that it gives
// on the unchanged framework, or else a gap or an error that names the framework and its version.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'tsdown';
import { afterAll, beforeAll, describe, test } from 'vitest';

const NEW_RELEASE = '9.0.0';
const FOLDER = resolve('.drift');
const { NODE_24_BIN } = process.env;
/** Mastra needs Node.js 22.13, and without one its driver is left out. */
const MASTRA_NODE = NODE_24_BIN
  ? resolve(NODE_24_BIN, 'node')
  : Number.parseInt(process.versions.node, 10) >= 22 && process.execPath;
const nodeFor = (driver) => (driver === 'mastra' ? MASTRA_NODE : process.execPath);
// The Claude Agent SDK's cases are in test/claude, where it is installed.
const DRIVERS = readdirSync('src/drivers').filter(
  (name) => !['kit', 'claude'].includes(name) && existsSync(`src/drivers/${name}/private-api.ts`) && nodeFor(name),
);
/** A member is renamed in all packages that share it. */
const FRAMEWORK_FILES =
  '/node_modules/(ai7?|@ai-sdk|@deepagents|@langchain|langchain|langsmith|deepagents|@openai|@mastra)/';

/** The members that only one major version of `ai` has. */
const ONLY_IN = {
  ai: ['onToolCallStart', 'onStepFinish', 'onFinish', 'experimental_activeTools', 'experimental_output'],
  ai7: [
    'onToolExecutionStart',
    'onStepEnd',
    'onEnd',
    'executeLanguageModelCall',
    'ai.generateText',
    'callId',
    'experimental_steering',
    'experimental_toolCallers',
    'experimental_sandbox',
  ],
};
/** Nothing of a framework runs to show that one of these has changed, so the drivers go by the version number. */
const BY_VERSION = [
  'experimental_activeTools',
  'experimental_output',
  'experimental_repairText',
  'wrapGenerate',
  'resolveBackend',
  'lc_block_translators_registry',
  'langchain.message',
  'openai.agents.core.asyncLocalStorage',
  'ls:tracing_async_local_storage',
  'openai.agents.core.traceProvider',
  'mastra.storage.runFenceContext',
];
/** Changes beside renames: each event's call is dropped, while its name stays. */
const DROPPED = {
  ai: ['await notify\\(\\{ event: baseCallbackEvent, callbacks: onToolCallStart \\}\\);'],
  '@openai/agents': [
    '(?<!function )emitFunctionToolStart\\(runner, state._context, agent, toolRun.tool, toolRun.toolCall, refreshRedaction\\);',
  ],
};

const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
const renaming = (member) => ({
  // The cases have models of their own, which would follow the framework. `handoff` there is a script's word.
  files: member === 'handoff' ? FRAMEWORK_FILES : `${FRAMEWORK_FILES}|/cases/`,
  pattern: `(?<![\\w$/-])${escaped(member)}${/[a-z]$|__$/i.test(member) ? '(?![\\w$])' : ''}`,
  // In the middle, so that neither the start nor the end of a name is left to know it by.
  replacement: `${member.slice(0, member.length / 2)}Z${member.slice(member.length / 2)}`,
});

let count = 0;
async function tryCases(driver, settings) {
  const [output, log] = ['json', 'log'].map((extension) => `${FOLDER}/${++count}.${extension}`);
  const paths = { ours: `${FOLDER}/ours/index.mjs`, cases: `${FOLDER}/cases/${driver}.mjs`, output, log };
  const argument = JSON.stringify({ ...paths, files: FRAMEWORK_FILES, ...settings });
  await promisify(execFile)(nodeFor(driver), ['test/drift/child.mjs', argument]);
  return {
    results: JSON.parse(readFileSync(output, 'utf8')),
    changed: existsSync(log) ? readFileSync(log, 'utf8') : '',
  };
}

beforeAll(async () => {
  const common = { config: false, dts: false, logLevel: 'error', deps: { skipNodeModulesBundle: true } };
  rmSync(FOLDER, { recursive: true, force: true });
  await build({ ...common, entry: 'src/index.ts', copy: 'src/support/resolve-import.mjs', outDir: `${FOLDER}/ours` });
  await build({ ...common, entry: DRIVERS.map((name) => `test/drift/cases/${name}.ts`), outDir: `${FOLDER}/cases` });
});
afterAll(() => rmSync(FOLDER, { recursive: true }));

for (const driver of DRIVERS) {
  const packages = Object.values(await import(`../../src/drivers/${driver}/private-api.ts`)).filter(
    ({ members }) => members,
  );
  const versionOf = (name) => JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version;

  describe.each(driver === 'ai-sdk' ? ['ai', 'ai7'] : ['ai'])(`the driver ${driver}, with %s`, (ai) => {
    let unchanged;
    beforeAll(async () => {
      unchanged = (await tryCases(driver, { ai })).results;
    });

    test('gives every case a result on the versions that it names', ({ expect }) => {
      const faults = Object.entries(unchanged).filter(([, { error, forbidden }]) => error || forbidden.length > 0);
      expect(faults).toEqual([]);
      expect(packages.filter(({ isUntested }) => isUntested)).toEqual([]);
    });

    test('gives the same results on a new release that changes nothing', async ({ expect }) => {
      const { results } = await tryCases(driver, { ai, name: packages.at(-1).name, asRelease: NEW_RELEASE });
      expect(results).toEqual(unchanged);
    });

    const changes = packages.flatMap(({ name, members }) => [
      ...Object.keys(members)
        .filter((member) => name !== 'ai' || !ONLY_IN[ai === 'ai' ? 'ai7' : 'ai'].includes(member))
        .map((member) => [
          member,
          { name, ...renaming(member), ...(BY_VERSION.includes(member) && { asRelease: NEW_RELEASE }) },
        ]),
      ...((ai === 'ai' && DROPPED[name]) || []).map((pattern) => [
        'a call of an event',
        { name, pattern, replacement: '' },
      ]),
    ]);
    const releaseOf = (name) => `${escaped(name)} (${escaped(versionOf(name))}|${escaped(NEW_RELEASE)})`;
    const refusals = packages.map(({ name, tested }) => {
      const to = escaped(`${name} ${tested.join(' and ')}`);
      return `^UsageError: Cannot trace ${releaseOf(name)}\\. .*\\nagent-matchers is tested with ${to}\\.`;
    });
    const namedGap = `(${packages.map(({ name }) => releaseOf(name)).join('|')}) .*\\. The oldest version without this gap is`;
    const namedError = new RegExp([...refusals, `^UsageError: [^]*${namedGap}`].join('|'));

    test.concurrent.for(changes)('without %s', async ([, change], { expect }) => {
      const { results, changed } = await tryCases(driver, { ai, ...change });
      expect(changed).toContain('/node_modules/');
      for (const [name, { error, value, forbidden, gaps }] of Object.entries(results)) {
        expect.soft(forbidden, name).toEqual([]);
        if (error) expect.soft(error, name).toMatch(namedError);
        else if (!gaps.some((reason) => new RegExp(namedGap).test(reason)))
          expect.soft(value, name).toEqual(unchanged[name].value);
      }
    });
  });
}
