import { readFileSync, writeFileSync } from 'node:fs';
import { agent as deepAgent } from '@deepagents/agent';
import { run } from 'agent-matchers';
import * as ai6 from 'ai';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { errorOf } from '../../support/messages.ts';
import { cassettePath, sse } from '../../support/model-server.ts';
import { unreachableModel } from '../../support/models.ts';
import { serve } from '../../support/server.ts';
import { inVersionsAndModes, toolOf } from './versions.ts';

afterEach(() => vi.unstubAllGlobals().unstubAllEnvs());

/** The gateway answers with the values that a model of the SDK gives. */
const gatewayServer = () =>
  serve(({ headers }, response) => {
    const ending = {
      finishReason: { unified: 'stop' },
      usage: { inputTokens: { total: 7 }, outputTokens: { total: 2 } },
    };
    const text = `From ${headers['ai-language-model-id']}.`;
    if (headers['ai-language-model-streaming'] !== 'true') return { content: [{ type: 'text', text }], ...ending };
    const parts = ['start', 'delta', 'end'].map((stage) => ({ type: `text-${stage}`, id: 't', delta: text }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(sse([...parts, { type: 'finish', ...ending }].map((data) => ({ data }))));
  });

describe.each(inVersionsAndModes)('$version in mode $mode', ({ sdk, mode }) => {
  const tools = { search: toolOf(() => 'Found.') };
  const teams = {
    'an agent': (model) => new sdk.ToolLoopAgent({ model, tools }),
    "an agent's prepareStep": (model) =>
      new sdk.ToolLoopAgent({ model: unreachableModel(), tools, prepareStep: () => ({ model }) }),
    'a bare call': (model) => (prompt) =>
      sdk[`${mode}Text`]({ model, prompt, tools, stopWhen: sdk.stepCountIs(3), onError() {} }),
    ...(sdk === ai6 && { '@deepagents/agent': (model) => deepAgent({ name: 'agent', prompt: 'Help.', model, tools }) }),
  };
  const gatewayAt = (url) => {
    const gateway = sdk.createGateway({ baseURL: `${url}/ai` });
    vi.stubGlobal('AI_SDK_DEFAULT_PROVIDER', gateway);
    return gateway;
  };

  describe.each(Object.entries(teams))('in %s', (_name, teamOf) => {
    test.each(['memory', 'http'])('an id or a gateway model is scripted over %s, with no key', async (transport) => {
      const gateway = gatewayAt('http://127.0.0.1:9');
      for (const model of ['openai/gpt-5', gateway('openai/gpt-5')]) {
        const script = { agent: [{ tool: 'search', input: { q: 'a' } }, 'Done.'] };
        const result = await run(teamOf(model), 'Go', { mode, transport, script });
        expect(result.outline()).toBe('Run completed\n  agent\n    search({ q: "a" }) = "Found."\n    "Done."');
        expect(result.steps.map((step) => step.model)).toEqual(['openai/gpt-5', 'openai/gpt-5']);
      }
    });

    test('a cassette records it, replays it with no key, and misses for another model', async () => {
      const { url, requests } = await gatewayServer();
      gatewayAt(url);
      const path = cassettePath();
      vi.stubEnv('AI_GATEWAY_API_KEY', 'vck_0123456789');
      const recorded = await run(teamOf('openai/gpt-5'), 'Go', { mode, cassette: { path, record: 'all' } });
      vi.unstubAllEnvs();
      const replayed = await run(teamOf('openai/gpt-5'), 'Go', { mode, cassette: path });
      expect([recorded, replayed].map(({ text, tokens, steps }) => [text, tokens.total, steps.length])).toEqual(
        Array(2).fill(['From openai/gpt-5.', 9, 1]),
      );
      expect(requests.length).toBe(1);
      expect((await errorOf(run(teamOf('openai/gpt-4'), 'Go', { mode, cassette: path }))).message).toContain(
        'is not in the cassette',
      );
    });
  });

  test('an entry that names no model, as the first release wrote it, still plays under a newer SDK', async () => {
    gatewayAt((await gatewayServer()).url);
    const path = cassettePath();
    const team = teams['an agent']('openai/gpt-5');
    vi.stubEnv('AI_GATEWAY_API_KEY', 'vck_0123456789');
    await run(team, 'Go', { mode, cassette: { path, record: 'all' } });
    writeFileSync(
      path,
      readFileSync(path, 'utf8')
        .replace(/\?model=[^"]*/, '')
        .replace(/ai\/\d[\d.]+/, 'ai/6.0.1'),
    );
    expect((await run(team, 'Go', { mode, cassette: path })).text).toBe('From openai/gpt-5.');
  });
});
