import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { scopes } from '../../src/session/scope.ts';
import { cassettePath, modelServer } from '../support/model-server.ts';

test('a cassette says whether it holds a request, and asking uses up no entry', async () => {
  const [server, path] = [await modelServer(() => 'Done.'), cassettePath()];
  const url = new URL(`${server.url}/chat/completions`);
  const bodyOf = (content) => ({ model: 'm', messages: [{ role: 'user', content }] });
  const holds = (content) => scopes.getStore().session.replayer.holds({ url, headers: {}, body: bodyOf(content) });
  const team = async () => {
    const before = [holds('Go'), holds('Go'), holds('Other'), holds('Unreadable')];
    await (await fetch(url, { method: 'POST', body: JSON.stringify(bodyOf('Go')) })).json();
    return [...before, holds('Go')];
  };
  const normalize = (text) => (text === 'Unreadable' ? undefined : text);
  await run(team, 'Go', { cassette: { path, record: 'all' } });
  expect((await run(team, 'Go', { cassette: { path, normalize } })).output).toEqual([true, true, false, false, false]);
});
