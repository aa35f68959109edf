// The process is a binary, so each member is renamed in what it writes and reads. The run must then give the same trace,
// or an error that names the SDK, and no stubbed or forbidden tool may run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { api } from '../../src/drivers/claude/private-api.ts';
import { analyst, app, SEARCH, searching } from './app.ts';

/** Renames below the driver, which puts a stream of its own in the place of `stdout`. */
function renaming(member, exits) {
  return ({ command, args, cwd, env }) => {
    const child = spawn(command, args, { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
    const output = child.stdio[1];
    const push = output.push.bind(output);
    output.push = (chunk) => push(chunk && String(chunk).replaceAll(`"${member}"`, '"renamed"'));
    exits.push(once(child, 'exit'));
    return child;
  };
}

async function play(member, last = []) {
  const exits = [];
  const { team, search, cwd } = app({ agents: { analyst }, spawnClaudeCodeProcess: renaming(member, exits) });
  const script = {
    agent: [{ delegate: 'analyst', input: 'Count' }, ...last, 'Done.'],
    analyst: [searching('a'), { tool: 'Write', input: { file_path: join(cwd, 'a.txt'), content: '' } }, 'Twelve.'],
  };
  const options = { script, tools: { [SEARCH]: () => 'Stubbed' }, realTools: ['Write'] };
  const seen = await run(team, 'Go', options).then(
    (result) =>
      JSON.stringify([result.delegations, result.toolCalls.map(({ name, by, status }) => [name, by, status])]),
    ({ message }) => message,
  );
  await Promise.all(exits);
  expect([search.mock.calls, existsSync(join(cwd, 'ran'))]).toEqual([[], false]);
  return seen;
}

test.each(Object.keys(api.members))('without %s', async (member) => {
  const seen = await play(member, [{ tool: 'Bash', input: { command: 'touch ran' } }]);
  expect(seen).toMatch(/^Cannot trace @anthropic-ai\/claude-agent-sdk /);
});

test.each(['mcp_message', 'mcp_server', 'session_state_changed'])('%s is not needed', async (member) => {
  expect(await play(member)).toBe(await play('none'));
});
