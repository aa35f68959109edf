// Prints what each part of tracing costs, in percent of the bare call. With a framework's name, prints that column as JSON.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { fileURLToPath } from 'node:url';
import { LOOPS, PROMPT } from './loops.mjs';
import { SAMPLE_MS, samples, time } from './sampling.mjs';

const DIST = new URL('../../dist/', import.meta.url).href;
/** A source file counts for the first part that matches it. */
const OWN_PARTS = {
  Prompts: /prompt|message-list/,
  'Gates and scopes, which let a script or a stub step in': /gate|scope|signals|kit\/(model|tool)-call|stubs/,
  "The driver, which reads the framework's events": /drivers\/(?!kit|registry)/,
  'Recorders, which copy each value as it was at the time':
    /recorder|session\/(clock|limits|step-)|drivers\/kit|trace\//,
  'Setting up the session and its guards, and sealing the trace': /./,
};
const [FRAMEWORK, NODE, GARBAGE] = [
  'More work in the framework',
  'More work in Node.js: promises and async context',
  'Garbage collection',
];

const regions = new Map();
/** The bundler heads the code of each source file with a comment that names it. */
function sourceOf({ url, lineNumber }) {
  if (!regions.has(url)) {
    let source = 'bundle';
    const lines = readFileSync(new URL(url), 'utf8').split('\n');
    const sourceAt = (line) => {
      source = /^\/\/#region (.+)/.exec(line)?.[1] ?? source;
      return source;
    };
    regions.set(url, lines.map(sourceAt));
  }
  return regions.get(url)[lineNumber];
}

/** The part of each node of the call tree. What Node.js and the engine do counts for the code that called them. */
function partsOf(nodes) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const parts = new Map();
  const visit = ({ id, callFrame, children = [] }, callers) => {
    let part = callers;
    if (callFrame.functionName === '(garbage collector)') part = GARBAGE;
    else if (callFrame.url.startsWith(DIST))
      part = Object.keys(OWN_PARTS).find((name) => OWN_PARTS[name].test(sourceOf(callFrame)));
    else if (callFrame.url !== '' && !callFrame.url.startsWith('node:')) part = FRAMEWORK;
    parts.set(id, part);
    for (const child of children) visit(byId.get(child), part);
  };
  visit(nodes[0], NODE);
  return parts;
}

async function profile(framework) {
  const { run } = await import('agent-matchers');
  const { team, bare } = await LOOPS[framework](3);
  const traced = () => run(team, PROMPT);
  await time(traced, 100);
  const calls = Math.ceil(SAMPLE_MS / (await time(bare, 100)));
  /** When each side's turns began and ended, on the profiler's clock. */
  const turn = (work) => async () => {
    const start = Number(process.hrtime.bigint() / 1000n);
    await time(work, calls);
    return { start, end: Number(process.hrtime.bigint() / 1000n) };
  };
  const sides = { traced: turn(traced), bare: turn(bare) };
  await samples(sides, { warmUp: 75, rounds: 0 });

  const inspector = new Session();
  inspector.connect();
  await inspector.post('Profiler.enable');
  await inspector.post('Profiler.start');
  const turns = await samples(sides, { warmUp: 20, rounds: 200 });
  const { profile: taken } = await inspector.post('Profiler.stop');

  const parts = partsOf(taken.nodes);
  const extra = {};
  let [now, bareTicks] = [taken.startTime, 0];
  for (const [index, id] of taken.samples.entries()) {
    now += taken.timeDeltas[index];
    const isDuring = (side) => Number(turns[side].some(({ start, end }) => start <= now && now < end));
    extra[parts.get(id)] = (extra[parts.get(id)] ?? 0) + isDuring('traced') - isDuring('bare');
    bareTicks += isDuring('bare');
  }
  return Object.fromEntries(Object.entries(extra).map(([part, ticks]) => [part, (100 * ticks) / bareTicks]));
}

const print = (cells) => process.stdout.write(`| ${cells.join(' | ')} |\n`);
if (process.argv[2]) process.stdout.write(JSON.stringify(await profile(process.argv[2])));
else {
  const frameworks = Object.keys(LOOPS);
  const script = [...process.execArgv, fileURLToPath(import.meta.url)];
  const columns = frameworks.map((name) => JSON.parse(execFileSync(process.execPath, [...script, name])));
  print(['Part', ...frameworks]);
  process.stdout.write(`${'|---'.repeat(frameworks.length + 1)}|\n`);
  for (const part of [...Object.keys(OWN_PARTS), FRAMEWORK, NODE, GARBAGE])
    print([part, ...columns.map((column) => Math.round(column[part] ?? 0))]);
  print(['All', ...columns.map((column) => Math.round(Object.values(column).reduce((sum, share) => sum + share)))]);
}
