import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Options that keep Claude Code away from the settings, keys, sessions and files of whoever runs the test. */
export function scratch() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'claude-test-')));
  const cwd = join(home, 'project');
  mkdirSync(cwd);
  // The process of a run that was stopped may still be writing its session.
  onTestFinished(() => rm(home, { recursive: true, maxRetries: 10 }));
  const env = {
    PATH: '/usr/bin:/bin',
    HOME: home,
    TMPDIR: home,
    CLAUDE_CONFIG_DIR: join(home, 'config'),
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: 'http://127.0.0.1:9',
    AWS_EC2_METADATA_DISABLED: 'true',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_TELEMETRY: '1',
  };
  return { cwd, env };
}
