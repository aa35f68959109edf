// A user's project, outside the checkout.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeFiles } from '../docs/extract.mjs';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const { dependencies: own, devDependencies } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
const scratch = mkdtempSync(join(tmpdir(), 'agent-matchers-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** The versions that the checkout's own tests use. */
export function versionsOf(...names) {
  return Object.fromEntries(names.map((name) => [name, devDependencies[name] ?? own[name]]));
}

export class Project {
  constructor(folder = mkdtempSync(join(scratch, 'project-')), env = {}) {
    this.folder = folder;
    this.env = env;
  }

  try(command, env = {}) {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_local)|^NODE_TEST/.test(name),
    );
    const { status, stdout, stderr } = spawnSync(command, {
      cwd: this.folder,
      shell: true,
      encoding: 'utf8',
      env: { ...Object.fromEntries(inherited), CI: '1', NO_COLOR: '1', XDG_CONFIG_HOME: scratch, ...this.env, ...env },
    });
    return { status, stdout, output: stdout + stderr };
  }

  /** Runs a command that must succeed, and returns what it printed. */
  run(command, env) {
    const { status, stdout, output } = this.try(command, env);
    assert.equal(status, 0, `${command}\n${output}`);
    return stdout;
  }

  /** Runs a test runner, which may reach loopback only. */
  test(command, flags = '') {
    const guard = join(CHECKOUT, 'test/support/offline.cjs');
    return this.try(command, { NODE_OPTIONS: `--require ${JSON.stringify(guard)} ${flags}` });
  }

  /** Runs a test runner, and checks that it passed and printed `summary`. */
  passes(command, summary, flags) {
    const { status, output } = this.test(command, flags);
    assert.equal(status, 0, `${command}\n${output}`);
    assert.match(output, summary);
  }

  read(file) {
    return readFileSync(join(this.folder, file), 'utf8');
  }

  write(file, content) {
    writeFiles([{ file, code: typeof content === 'string' ? content : JSON.stringify(content) }], this.folder);
  }

  copy(from, to = '.') {
    cpSync(join(CHECKOUT, from), join(this.folder, to), { recursive: true });
  }

  /** Runs `action` with one change to a file, and then takes the change back. */
  withChange(file, from, to, action) {
    const original = this.read(file);
    assert.ok(original.includes(from), `${file} has no ${from}`);
    writeFileSync(join(this.folder, file), original.replace(from, to));
    try {
      return action();
    } finally {
      writeFileSync(join(this.folder, file), original);
    }
  }

  install(dependencies) {
    this.copy('test/support/empty-package', 'empty-package');
    this.write('package.json', {
      private: true,
      type: 'module',
      devDependencies: { ...dependencies, '@deepagents/retrieval': 'file:empty-package' },
      overrides: { '@deepagents/retrieval': '$@deepagents/retrieval' },
    });
    this.run('npm install --prefer-offline --no-audit --no-fund');
    return this;
  }

  typeCheck(files, options = {}) {
    const defaults = { strict: true, noEmit: true, skipLibCheck: true, target: 'es2023', module: 'preserve' };
    this.write('tsconfig.json', {
      compilerOptions: { ...defaults, allowImportingTsExtensions: true, ...options },
      include: files,
    });
    this.run('npx tsc');
  }
}

export function pack() {
  const output = new Project(CHECKOUT).run(`npm pack --silent --pack-destination ${JSON.stringify(scratch)}`);
  return join(scratch, output.trim().split('\n').at(-1));
}
