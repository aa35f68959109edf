import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createSdkMcpServer, query, tool } from '@anthropic-ai/claude-agent-sdk';
import { vi } from 'vitest';
import { z } from 'zod';
import { scratch } from '../../examples/claude/scratch.ts';

export const SEARCH = 'mcp__lib__search';
export const searching = (q, more = {}) => ({ tool: SEARCH, input: { q }, ...more });
export const analyst = { description: 'Counts', prompt: 'You are the analyst.' };
export const lines = (...all) => all.join('\n');

/** An app in a scratch folder, with one tool in its own process. `given` may be a function of that folder. */
export function app(given = {}, body = async ({ q }) => `About ${q}.`) {
  const { cwd, env } = scratch();
  const more = typeof given === 'function' ? given(cwd) : given;
  const search = vi.fn(body);
  const handler = async (input) => ({ content: [{ type: 'text', text: await search(input) }] });
  const options = () => ({
    cwd,
    systemPrompt: 'You are the manager.',
    tools: ['Agent', 'Read', 'Write', 'Bash'],
    permissionMode: 'default',
    allowedTools: more.canUseTool ? [] : [SEARCH, 'Write', 'Bash'],
    mcpServers: {
      lib: createSdkMcpServer({ name: 'lib', tools: [tool('search', 'Searches', { q: z.string() }, handler)] }),
    },
    ...more,
    env: { ...env, ...more.env },
  });
  const write = (file, content) => {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), typeof content === 'string' ? content : JSON.stringify(content));
  };
  const exits = [];
  const spawnClaudeCodeProcess = ({ command, args, env: given }) => {
    const child = spawn(command, args, { cwd, env: given, stdio: ['pipe', 'pipe', 'ignore'] });
    exits.push(once(child, 'exit'));
    return child;
  };
  return {
    cwd,
    search,
    options,
    write,
    team: (prompt) => query({ prompt, options: options() }),
    /** A team for `filesAtExit`, since the process of a stopped run could still run a tool. */
    watchedTeam: (prompt) => query({ prompt, options: { ...options(), spawnClaudeCodeProcess } }),
    filesAtExit: () => Promise.all(exits).then(() => readdirSync(cwd)),
  };
}

export async function resultOf(messages) {
  let result;
  for await (const message of messages) if (message.type === 'result') result = message;
  return result;
}
