// Runs examples/browser under Playwright Test, in Chromium, from the packed package.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Project, versionsOf } from './project.mjs';

export function checkBrowserExample(tarball, chromium) {
  test('an app is tested through its own server, by two workers of Playwright Test', () => {
    const packages = { '@playwright/test': '^1.66', ...versionsOf('openai', 'typescript', '@types/node') };
    const project = new Project(undefined, { CHROMIUM: chromium }).install({ 'agent-matchers': tarball, ...packages });
    project.copy('examples/browser');
    const launch = 'executablePath: process.env.CHROMIUM';
    const offline = `${launch}, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-quic']`;
    const command = 'npx playwright test --fully-parallel --workers 2';
    project.typeCheck(['refund.spec.ts'], { types: ['node'] });
    project.withChange('refund.spec.ts', launch, offline, () => {
      project.passes(command, /2 passed/);
      const { output } = project.withChange('server.mjs', 'Refunded order', 'Refunded', () => project.test(command));
      assert.match(output, /agent called refund once, with different output.*1 failed.*1 passed/s);
    });
  });
}
