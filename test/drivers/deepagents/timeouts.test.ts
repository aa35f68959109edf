import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { run } from 'agent-matchers';
import { expect, test, vi } from 'vitest';
import { member } from '../../support/teams.ts';
import { toolOf } from '../ai-sdk/versions.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test.each(['generate', 'stream'])(
  'a run that is cut off in a tool that never settles is freed, in mode %s',
  async (mode) => {
    const { log } = console;
    const contexts = [];
    const cutOff = async () => {
      const controller = new AbortController();
      const hang = toolOf((_input, { experimental_context }) => {
        contexts.push(new WeakRef(experimental_context));
        controller.abort();
        return new Promise(() => {});
      });
      const options = { mode, script: { main: [{ tool: 'hang' }] }, signal: controller.signal, throwOnError: false };
      expect((await run(member('main', { tools: { hang } }), 'Go', options)).status).toBe('aborted');
    };
    for (let count = 0; count < 5; count++) await cutOff();
    await vi.waitFor(() => expect(console.log).toBe(log));
    // The current async context may still lead to the last run.
    await vi.waitFor(() => {
      collectGarbage();
      expect(contexts.slice(0, -1).filter((context) => context.deref())).toEqual([]);
    }, 10_000);
  },
);
