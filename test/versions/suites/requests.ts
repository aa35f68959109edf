import { converse, run, traceTool } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { errorOf, fails, throws } from '../../support/messages.ts';

const searching = { tool: 'search', input: { q: 'a' } };
const options = { agents: { analyst: 'You are the analyst.' }, script: { analyst: [searching, 'Found.'] } };
const NAMES_RELEASE = 'is traced from its requests only';

/**
 * What holds on a release that is traced from its requests. `build(search, isInProcess)` gives a team with the instructions
 * above, and one tool of `{ q }` with that body. Its model is a provider's at a loopback port, or one in the process that
 * calls `isInProcess`. With `gatesTools`, its tools take their stubs all the same.
 */
export function requestsConformance(name, build, { gatesTools } = {}) {
  describe(name, () => {
    test('a script answers, and the calls and the answer are traced', async () => {
      const result = await run(
        build(({ q }) => `About ${q}.`),
        'Go',
        options,
      );
      expect(result.outline()).toBe('Run completed\n  analyst\n    search({ q: "a" }) = "About a."\n    "Found."');
      expect(result.text).toBe('Found.');
      expect(result).toHavePrompted('analyst', 'About a.');
      fails(result, (it) => it.toFinishWithin({ steps: 1 }));
    });

    test('what the requests do not show is a gap that names the release', async () => {
      const result = await run(
        build(() => 'Paid.'),
        'Go',
        options,
      );
      throws(result, (it) => (gatesTools ? it.toHaveRequestedApproval('search') : it.toHaveNoErrors()), NAMES_RELEASE);
    });

    test('a tool that throws never passes for one without an error', async () => {
      const broken = () => Promise.reject(new Error('Down'));
      const result = await run(build(broken), 'Go', { ...options, throwOnError: false, leftover: 'allow' });
      expect(() => expect(result).toHaveNoErrors()).toThrow();
    });

    test.each([...(gatesTools ? [] : [{ tools: { search: () => 'Stub.' } }]), { realTools: false }])(
      '%o stops the run before the tool',
      async (guard) => {
        const search = vi.fn();
        expect((await errorOf(run(build(search), 'Go', { ...options, ...guard }))).message).toContain(NAMES_RELEASE);
        expect(search).not.toHaveBeenCalled();
      },
    );

    test.runIf(gatesTools)('a stub holds', async () => {
      const search = vi.fn();
      const result = await run(build(search), 'Go', { ...options, tools: { search: () => 'Stub.' } });
      expect(result).toHaveUsedTool('search', { status: 'ok', output: 'Stub.', times: 1 });
      expect(search).not.toHaveBeenCalled();
    });

    test('a run that is stopped at its cap does not pass for one that finished', async () => {
      const result = await run(
        build(() => 'More.'),
        'Go',
        { ...options, script: { analyst: () => searching } },
      );
      for (const budget of [{ steps: 100 }, 60_000])
        expect(() => expect(result).toFinishWithin(budget)).toThrow(/step limit/);
    });

    test('with traceTool, a stub holds', async () => {
      const search = vi.fn();
      const result = await run(build(traceTool('search', search)), 'Go', {
        ...options,
        tools: { search: () => 'Stub.' },
      });
      expect(result).toHaveUsedTool('search', { status: 'ok', output: 'Stub.' });
      expect(search).not.toHaveBeenCalled();
    });

    test('a model in the process is not called under a script', async () => {
      const model = vi.fn();
      const error = await errorOf(run(build(vi.fn(), model), 'Go', options));
      expect([error.name, model.mock.calls]).toEqual(['UsageError', []]);
      expect(error.message).toContain(NAMES_RELEASE);
    });

    test('a conversation keeps its history', async () => {
      const chat = await converse(build(vi.fn()), ['I am Ada.', 'Who am I?'], {
        ...options,
        script: { analyst: ['Hello.', 'Ada.'] },
      });
      expect(chat.turns[1]).toHavePrompted('analyst', 'I am Ada.');
    });
  });
}
