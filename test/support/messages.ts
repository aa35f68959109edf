import { expect } from 'vitest';

// Messages are shown as they are, without the quotes and escapes of a string snapshot.
class Shown {
  constructor(readonly text: string) {}
}
expect.addSnapshotSerializer({ test: (value) => value instanceof Shown, serialize: ({ text }) => text });

export const shown = (text: string) => new Shown(text);

function thrownBy(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  return undefined;
}

/** Runs an assertion with and without `.not`, on the run and on its JSON copy, which must agree. */
function outcomes(result, assert) {
  const [plain, negated] = [thrownBy(() => assert(expect(result))), thrownBy(() => assert(expect(result).not))];
  if (typeof result?.toJSON === 'function') {
    const saved = JSON.parse(JSON.stringify(result));
    expect(thrownBy(() => assert(expect(saved)))?.message).toBe(plain?.message);
    expect(thrownBy(() => assert(expect(saved).not))?.message).toBe(negated?.message);
  }
  return [plain, negated];
}

/** Checks that the assertion passes and that its `.not` fails. Returns that failure's message. */
export function passes(result, assert) {
  const [plain, negated] = outcomes(result, assert);
  if (plain) throw plain;
  expect(negated?.name).toBe('Error');
  return shown(negated.message);
}

/** Checks that the assertion fails and that its `.not` passes. Returns the failure's message. */
export function fails(result, assert) {
  const [plain, negated] = outcomes(result, assert);
  if (negated) throw negated;
  expect(plain?.name).toBe('Error');
  return shown(plain.message);
}

/** For a team with a `toJSON` of its own, which `fails` would take for a run. */
export function wiringFailure(team) {
  const error = thrownBy(() => expect(team).toBeWellWired());
  return error ? shown(error.message) : expect.unreachable('Expected a finding');
}

/**
 * Checks that the assertion throws as a misuse, under `.not` too. Returns the message. A test that does not check
 * that message gives `reason`, a part of it or a RegExp, so that another misuse cannot pass for the one it means.
 */
export function throws(result, assert, reason = undefined) {
  const [plain, negated] = outcomes(result, assert);
  expect([plain?.name, negated?.name]).toEqual(['UsageError', 'UsageError']);
  expect(negated.message.replace('.not.', '.')).toBe(plain.message);
  if (reason) expect(plain.message).toMatch(reason);
  return shown(plain.message);
}

/** The error that a promise rejects with. Fails if it resolves. */
export function errorOf(promise) {
  return promise.then(
    () => expect.unreachable('Expected a rejection'),
    (error) => error,
  );
}

export async function rejection(promise) {
  const error = await errorOf(promise);
  return shown(`${error.name}: ${error.message}`);
}
