import { distance } from 'fastest-levenshtein';
import { jsonWithin } from '../judge/json-within.ts';
import type { Run } from '../run/result.ts';
import { messageOf } from '../trace/capture.ts';
import { asText, brief } from '../trace/print.ts';
import { compileInline } from './inline.ts';
import { jsonSchemaTest } from './json-schema.ts';
import type { Expectation } from './schema.ts';

type Of<Type> = Extract<Expectation, { type: Type }>;
type NotOnText = Of<'combined' | 'llm_grader' | 'custom' | 'similarity'>;
type CaseFlags = Pick<Of<'exact'>, 'ignoreCase' | 'caseSensitive'>;
/** Says why the answer falls short, or gives `undefined`. */
type Test = (answer: string, run: Run) => string | undefined;

/** A function team's structured output has no text of its own. */
export const answerOf = ({ text, output }: Run): string => text || asText(output);

/** The test for an expectation that needs only the answer. Throws if the expectation is not valid. */
export function textTest(expected: Exclude<Expectation, NotOnText>): Test {
  switch (expected.type) {
    case 'contains':
    case 'not_contains':
      return contains(expected);
    case 'exact': {
      const fold = folding(expected, false);
      const failure = `The answer is not exactly ${brief(expected.value, 400)}.`;
      return (answer) => (fold(answer.trim()) === fold(expected.value.trim()) ? undefined : failure);
    }
    case 'regex': {
      const pattern = new RegExp(expected.pattern, expected.flags);
      return (answer) => (answer.search(pattern) >= 0 ? undefined : `The answer does not match ${pattern}.`);
    }
    case 'fuzzy':
      return fuzzy(expected);
    case 'json_schema':
      return jsonSchemaTest(expected.schema);
    case 'inline':
      return inline(expected);
  }
}

/** Puts texts in the form in which they are compared. An accent can be one character or two, and looks the same. */
function folding({ ignoreCase, caseSensitive }: CaseFlags, byDefault: boolean): (text: string) => string {
  const ignores = ignoreCase ?? (caseSensitive === undefined ? byDefault : !caseSensitive);
  return (text) => (ignores ? text.toLowerCase() : text).normalize();
}

function contains(expected: Of<'contains' | 'not_contains'>): Test {
  const { type, values, mode } = expected;
  const fold = folding(expected, true);
  return (text) => {
    const answer = fold(text);
    const wrong = values.filter((value) => answer.includes(fold(value)) !== (type === 'contains'));
    if (mode === 'all' ? wrong.length === 0 : wrong.length < values.length) return undefined;
    return `The answer ${type === 'contains' ? 'lacks' : 'contains'} ${wrong.map((value) => brief(value)).join(' and ')}.`;
  };
}

function fuzzy({ value, threshold }: Of<'fuzzy'>): Test {
  const fold = folding({}, true);
  const wanted = fold(value.trim());
  return (text) => {
    const answer = fold(text.trim());
    const longer = Math.max(answer.length, wanted.length);
    const likeness = (longer - distance(answer, wanted)) / longer;
    if (likeness >= threshold) return undefined;
    return `The answer's likeness to ${brief(value, 400)} is ${Math.floor(likeness * 1000) / 1000}, which is below ${threshold}.`;
  };
}

function inline({ expression, value }: Of<'inline'>): Test {
  const evaluate = compileInline(expression, value !== undefined);
  return (response) => {
    const words = response.split(/\s+/).filter(Boolean);
    const lines = response.split(/\r?\n/).filter((line) => line.trim() !== '');
    try {
      const json = jsonWithin(response)[0] ?? null;
      const holds = evaluate({ response, expected: value, length: response.length, words, lines, json });
      return holds ? undefined : `This is false: ${expression}`;
    } catch (error) {
      return `This has no value, since ${messageOf(error)}: ${expression}`;
    }
  };
}
