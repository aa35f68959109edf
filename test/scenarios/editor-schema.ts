import { z } from 'zod';
import { NAMES } from '../../src/scenarios/assertions.ts';
import {
  Case,
  EXPECTATIONS,
  File,
  MaxTurns,
  Messages,
  Metadata,
  Prices,
  Prompt,
  Setup,
  ShortExpectation,
  TrialCount,
  Trials,
  Turn,
  User,
  Variables,
} from '../../src/scenarios/schema.ts';

/** The JSON Schema in scenario.schema.json, which a test keeps up to date. */
export function editorSchema(): object {
  const Expected = z.union([...Object.values(EXPECTATIONS), ShortExpectation]);
  const Name = z.enum(NAMES.flatMap((name) => [name, `not.${name}`]));
  const Assertion = z.union([Name, z.partialRecord(z.enum([...Name.options, 'not']), z.unknown())]);
  const settings = {
    trials: z.union([TrialCount, Trials]).optional(),
    variables: Variables.optional(),
    prices: Prices.optional(),
    maxTurns: MaxTurns.optional(),
  };
  const prompt = z.union([Prompt, Messages]).optional();
  const checks = { expected: z.union([Expected, z.array(Expected)]).optional(), expect: z.array(Assertion).optional() };
  const cases = z
    .array(
      Case.extend({
        ...settings,
        prompt,
        input: prompt,
        ...checks,
        turns: z
          .array(z.union([Prompt, Messages, Turn.extend({ ...checks, prompt: z.union([Prompt, Messages]) })]))
          .min(1)
          .optional(),
        user: User.optional(),
        metadata: Metadata.optional(),
      }),
    )
    .optional();
  return z.toJSONSchema(
    File.extend({ ...settings, setup: Setup.optional(), cases, scenarios: cases }).meta({
      title: 'agent-matchers scenario',
    }),
    {
      io: 'input',
      target: 'draft-7',
      reused: 'ref',
      override({ jsonSchema, zodSchema }) {
        // zod takes a field that is preprocessed for an optional one.
        if (zodSchema instanceof z.ZodObject) {
          const required = Object.keys(zodSchema.shape).filter(
            (key) => !zodSchema.shape[key].safeParse(undefined).success,
          );
          if (required.length > 0) jsonSchema.required = required;
        }
        if (!jsonSchema.orItem) return;
        const { items } = jsonSchema;
        for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
        Object.assign(jsonSchema, { anyOf: [{ type: 'array', items }, { type: ['string', 'number', 'boolean'] }] });
      },
    },
  );
}
