import { run } from 'agent-matchers';
import { expect, test } from 'vitest';
import { ownModel } from '../support/models.ts';

test('the rubric refuses to be an asymmetric matcher, and asks no judge', async () => {
  const result = await run(() => 'Yes.', 'Go');
  const model = ownModel('{"score": 1}');
  for (const matcher of [expect, expect.not].map((it) => it.toSatisfyRubric('Is kind', { model }))) {
    expect(() => expect(result).toEqual(matcher)).toThrow('toSatisfyRubric cannot be an asymmetric matcher');
    expect(() => expect({ result }).not.toMatchObject({ result: matcher })).toThrow('cannot be an asymmetric matcher');
  }
  await expect(result).toSatisfyRubric('Is kind', { model });
  expect(model.doGenerateCalls).toHaveLength(1);
});
