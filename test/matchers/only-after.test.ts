import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { fails, passes, throws } from '../support/messages.ts';
import { looseTool, member } from '../support/teams.ts';

const call = (tool, id = '7', rest = {}) => ({ tool, input: { id }, ...rest });
const tools = { verify: looseTool(() => 'OK'), refund: looseTool(() => 'OK') };
const playing = (...turns) => run(member('clerk', { tools }), 'Go', { script: { clerk: [...turns, 'Done.'] } });
const firstLine = ({ text }) => text.split('\n')[2];
const rule = (options) => (it) => it.toUseToolOnlyAfter('refund', 'verify', options);

test('passes where each call follows its prerequisite, and where there is none', async () => {
  passes(await playing(call('verify'), call('refund'), call('refund')), rule({ same: ['id'] }));
  expect(firstLine(passes(await playing(), rule()))).toBe('No call was refund, so none came too early.');
});

test.each([
  [[call('refund')], 'clerk called refund, but no verify came before it.'],
  [[call('refund'), call('verify'), call('refund')], 'clerk called refund, but verify came only after that.'],
  [[[call('verify'), call('refund')]], 'clerk called refund, but verify had not finished by then: they were parallel.'],
  [[call('verify', '8'), call('refund')], 'clerk called refund with id "7", but verify had only id "8".'],
])('fails for %j', async (turns, text) => {
  expect(firstLine(fails(await playing(...turns), rule({ same: ['id'] })))).toBe(text);
});

test('both may be events with filters, and `same` a function of the call and its prerequisite', async () => {
  const result = await playing(call('verify', '7', { throws: 'No' }), call('refund', '70'));
  passes(result, rule({ same: (refund, verify) => refund.input.id.startsWith(verify.input.id) }));
  fails(result, rule({ same: (refund, verify) => verify.input.id.startsWith(refund.input.id) }));
  fails(result, (it) => it.toUseToolOnlyAfter('refund', { tool: 'verify', status: 'ok' }));
  passes(result, (it) =>
    it.toUseToolOnlyAfter({ tool: 'refund', input: { id: '8' } }, { tool: 'verify', status: 'ok' }),
  );
  passes(result, (it) => it.toUseToolOnlyAfter('refund', { agent: 'clerk' }));
});

test('a call is not before one that runs within it', async () => {
  const team = member('lead', { tools: { verify: member('clerk', { tools: { refund: tools.refund } }).asTool() } });
  const script = { lead: [{ tool: 'verify', input: { input: 'Go' } }, 'Done.'], clerk: [call('refund'), 'Done.'] };
  fails(await run(team, 'Go', { script }), rule());
});

test('throws where neither verdict would be true', async () => {
  const result = await playing(call('verify'), call('refund'));
  throws(result, rule({ same: ['ID'] }), 'has the key ID');
  throws(result, rule({ same: [] }), '`same` must be a list');
  throws(result, rule({ same: async () => false }), 'returned a promise');
  throws(result, (it) => it.toUseToolOnlyAfter('refunt', 'verify'), 'no tool named refunt');
  throws(result, (it) => it.toUseToolOnlyAfter({ agent: 'clerk' }, 'verify'), 'The first argument must be');
  throws(
    result,
    (it) => it.toUseToolOnlyAfter('refund', { agent: 'clerk' }, { same: ['id'] }),
    'the prerequisite must be',
  );
  const reported = await run(
    { run: (_input, { callbacks }) => void ['verify', 'refund'].map((name) => callbacks.onToolUse('clerk', name)) },
    'Go',
  );
  passes(reported, rule());
  throws(reported, rule({ same: ['id'] }), 'never reported the inputs');
  throws(
    reported,
    (it) => it.toUseToolOnlyAfter('refund', { tool: 'verify', status: 'ok' }),
    'never reported its outcome',
  );
});
