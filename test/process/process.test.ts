// What needs a fresh process: all that we change in it, and writers that share a cassette. Those run a build of the source.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { build } from 'tsdown';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readCassette } from '../../src/cassette/file.ts';
import { cassettePath } from '../support/model-server.ts';

const FOLDER = resolve('.process');

beforeAll(async () => {
  await build({
    config: false,
    dts: false,
    logLevel: 'error',
    deps: { skipNodeModulesBundle: true },
    entry: {
      index: 'src/index.ts',
      expect: 'matchers/entries/expect.ts',
      save: 'src/cassette/save.ts',
      file: 'src/cassette/file.ts',
    },
    copy: ['src/support/resolve-import.mjs', 'src/patches/child-guard.cjs', 'src/http/server/thread.cjs'],
    outDir: FOLDER,
  });
}, 60_000);
afterAll(() => rmSync(FOLDER, { recursive: true }));

describe('our footprint', () => {
  const section = /## Our footprint in the process\n(.*?)\n## /s.exec(readFileSync('docs/architecture.md', 'utf8'))[1];
  const rows = section.split('\n').map((line) => line.split('|').slice(1));
  const codeIn = (column) =>
    rows.flatMap((row) => [...(row[column] ?? '').matchAll(/`(.+?)`/g)].map(([, code]) => code));
  const escaped = (path) => path.replace(/[.$()[\]]/g, '\\$&').replace('*', '[\\w.-]+');
  const LISTED = new RegExp(`^(${codeIn(0).map(escaped).join('|')})$`);

  async function changesIn(app, setUpEntry = '') {
    await promisify(execFile)(process.execPath, ['test/process/footprint.mjs', FOLDER, app, setUpEntry]);
    const found = JSON.parse(readFileSync(`${FOLDER}/${app}.json`, 'utf8'));
    for (const [use, { during, after }] of Object.entries(found))
      expect
        .soft(
          [...during, ...after].filter((path) => !LISTED.test(path)),
          use,
        )
        .toEqual([]);
    return found;
  }
  const GETTER = 'Object.prototype.experimental_output';

  test('docs/architecture.md names each file of src/patches', () => {
    expect([...new Set(codeIn(1))].sort()).toEqual(readdirSync('src/patches').sort());
  });

  test('an app without a framework gets only listed changes, each once something needs it', async () => {
    const found = await changesIn('no framework');
    const firstWith = (path, when = 'after') => Object.keys(found).find((use) => found[use][when].includes(path));
    expect(found.import.after.filter((path) => !path.startsWith('globalThis[agent-matchers.'))).toEqual([]);
    expect(firstWith('globalThis.fetch')).toBe('a function');
    expect(firstWith('process.env.__proto__')).toBe('a script');
    expect(firstWith('globalThis.setTimeout', 'during')).toBe('a failed request');
    expect([firstWith('globalThis.setTimeout'), firstWith(GETTER), firstWith(GETTER, 'during')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  }, 60_000);

  test('so does one where `ai` is not installed', async () => {
    const { after } = (await changesIn('no framework installed'))['a function'];
    expect(after.filter((path) => /^(Object\.prototype|Symbol)\./.test(path) && path !== 'Symbol.for')).toEqual([]);
  }, 60_000);

  test('an app with frameworks gets only listed changes, and its console back', async () => {
    const found = await changesIn('frameworks');
    expect(found['the AI SDK'].after).toContain(GETTER);
    expect(found['@deepagents/agent'].during).toContain('console.log');
    expect(found['@deepagents/agent'].after).not.toContain('console.log');
  }, 60_000);

  test.each(['expect', ''])(
    'an AI SDK in no cache gets its getters, with the set-up entry %o',
    async (entry) => {
      expect((await changesIn('an AI SDK in no cache', entry)).generateObject.after).toContain(GETTER);
    },
    60_000,
  );

  test.each(['expect', ''])(
    'so does a bundled one, where `ai` is not installed, with the set-up entry %o',
    async (entry) => {
      expect((await changesIn('an AI SDK that is not installed', entry)).generateObject.after).toContain(GETTER);
    },
    60_000,
  );
});

describe('processes that write one cassette', () => {
  function writer(path, name, count) {
    const child = spawn(process.execPath, ['test/process/writer.mjs', FOLDER, path, name, count]);
    let printed = '';
    child.stdout.on('data', (chunk) => {
      printed += chunk;
    });
    const saved = once(child, 'close').then(() => printed.split('\n').slice(0, -1));
    return { child, saved };
  }
  const namesIn = (path) => readCassette(path).map(({ agent }) => agent);
  const makeLockStale = (path) => {
    try {
      utimesSync(`${path}.lock`, 0, 0);
    } catch {
      // No one holds it just now.
    }
  };

  test.each([false, true])(
    'lose no entry, also where a lock is taken from a writer that is alive: %s',
    async (isTaken) => {
      const path = cassettePath();
      const aging = isTaken && setInterval(makeLockStale, 5, path);
      const writers = ['a', 'b', 'c', 'd'].map((name) => writer(path, name, 25).saved);
      const saved = (await Promise.all(writers)).flat();
      clearInterval(aging);
      expect(saved).toHaveLength(100);
      expect(namesIn(path).sort()).toEqual(saved.sort());
    },
    90_000,
  );

  test('leave a whole file when they are killed, and the next writer clears their lock', async () => {
    const path = cassettePath();
    const saved = [];
    for (let round = 0; round < 6; round++) {
      const victim = writer(path, `victim${round}`, 1e6);
      await once(victim.child.stdout, 'data');
      await sleep(round * 3);
      victim.child.kill('SIGKILL');
      saved.push(...(await victim.saved));
      expect(namesIn(path)).toEqual(expect.arrayContaining(saved));
      makeLockStale(path);
    }
    await writer(path, 'last', 1).saved;
    expect([namesIn(path).at(-1), readdirSync(dirname(path))]).toEqual(['last-0', ['run.json']]);
  }, 90_000);
});
