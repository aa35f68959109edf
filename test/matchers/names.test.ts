import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { contentRun, reportedRun } from '../support/runs.ts';
import { relayRun, why } from './support.ts';

const involves = (name) => (it) => it.toHaveInvolvedAgents([name]);

test.each(['DataAnalyst', 'data analyst', 'data.analyst', 'DATA-ANALYST'])('%s is data_analyst', async (name) => {
  passes(await relayRun('data_analyst'), involves(name));
});

test.each([
  ['xcritic', 'a letter before it'],
  ['critics', 'a letter after it'],
  ['ritic', 'its first letter dropped'],
  ['criti', 'its last letter dropped'],
  ['Kritic', 'its first letter changed'],
  ['rcitic', 'its first letters swapped'],
  ['critci', 'its last letters swapped'],
])('%s is critic with %s', async (name) => {
  expect(why(throws(await relayRun('critic'), involves(name)))).toContain('did you mean critic?');
});

test.each(['criticxy', 'xritix', 'rcitix', 'rxitic', 'xcitic', 'cxitics', 'critic2', 'crtic2'])(
  '%s is too far from critic to be a typo',
  async (name) => {
    fails(await relayRun('critic'), involves(name));
  },
);

test('a name of four characters is never a typo', async () => {
  fails(await reportedRun({ agents: ['clerk'] }), involves('clrk'));
});

test('tool names compare exactly', async () => {
  expect(why(throws(await contentRun(), (it) => it.toHaveUsedTool('Search')))).toContain('did you mean search?');
});

test('the names of the team are known, though they never ran', async () => {
  const result = await contentRun({ script: { coordinator: [{ handoff: 'researcher' }], researcher: ['No.'] } });
  throws(result, involves('writter'), 'did you mean writer?');
  throws(result, (it) => it.toHaveUsedTool('serach'), 'did you mean search?');
});

test('a message uses the name that the run knows', async () => {
  const result = await contentRun({ script: { coordinator: ['No.'] } });
  expect(why(fails(result, involves('WRITER')))).toBe('writer never ran.\nAgents that ran: coordinator.');
  expect(why(fails(result, involves(/^edit/)))).toBe('/^edit/ never ran.\nAgents that ran: coordinator.');
});
