import type { SchemaValidator } from '../script/validator.ts';
import { asList, type Fields, isObject } from '../trace/values.ts';
import { regExpOf } from './patterns.ts';

/** The keywords under which the search can list every value. Any other keyword leaves the values open. */
const MODELLED = new Set(
  [
    'type const enum allOf anyOf oneOf $ref properties required additionalProperties propertyNames',
    'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format',
    // These say nothing of which values are valid.
    '$schema $id id $anchor $defs defs definitions $comment title description default example examples',
    'deprecated readOnly writeOnly propertyOrdering',
  ].flatMap((line) => line.split(' ')),
);
/** Formats that zod checks, and the validator does not. */
const OTHER_FORMATS = new Map([
  ['base64', /^([a-z\d+/]{4})*([a-z\d+/]{2}[a-z\d+/=]=)?$/i],
  ['jwt', /^eyJ[\w-]*\.[\w-]*\.[\w-]*$/],
]);
/** For a schema without a type, the keywords that suggest one. */
const TYPE_HINTS = { object: /properties|required/i, array: /items|contains/i, number: /imum$|^multipleOf$/ };

/** The schemas that all apply to one value, with each `$ref` followed and each `allOf` spread out. */
export class Constraints {
  readonly parts: Fields[];
  readonly formats: string[];
  readonly #validator: SchemaValidator;
  readonly #whole: Fields;
  readonly #patterns: (RegExp | undefined)[];

  constructor(validator: SchemaValidator, schemas: unknown[]) {
    const allOf = schemas.filter((schema) => schema !== undefined);
    // A set visits what is added meanwhile, and each part only once, so a cycle of references ends.
    const parts = new Set(allOf);
    for (const part of parts) {
      if (!isObject(part)) continue;
      if (part.$ref) parts.add(validator.targetOf(part) ?? { unresolvedRef: true });
      for (const inner of asList(part.allOf ?? [])) parts.add(inner);
    }
    this.parts = [...parts].map((part) => (part === false ? { enum: [] } : Object(part)));
    this.#validator = validator;
    this.formats = [...this.valuesOf<string>('format'), ...this.valuesOf<string>('contentEncoding')];
    this.#patterns = [
      ...this.valuesOf<string>('pattern').map(regExpOf),
      ...this.formats.map((name) => OTHER_FORMATS.get(name)),
    ];
    this.#whole = allOf.length === 1 ? (this.parts[0] as Fields) : { allOf };
  }

  get isModelled(): boolean {
    return this.#keywords.every((keyword) => MODELLED.has(keyword));
  }

  /** The types that every part allows, or `undefined` if no part names one. */
  get types(): unknown[] | undefined {
    const lists = this.valuesOf('type').map(asList);
    const isIn = (type: unknown, list: unknown[]): boolean =>
      list.includes(type) || (type === 'integer' && list.includes('number'));
    if (lists.length === 0) return undefined;
    return [...new Set(lists.flat())].filter((type) => lists.every((list) => isIn(type, list)));
  }

  get likelyType(): string | undefined {
    return Object.entries(TYPE_HINTS).find(([, hint]) => this.#keywords.some((keyword) => hint.test(keyword)))?.[0];
  }

  /** The value of a keyword in each part that has it. */
  valuesOf<Value = unknown>(keyword: string): Value[] {
    return this.parts.map((part) => part[keyword] as Value).filter((value) => value !== undefined);
  }

  /** The tightest of the lower bounds under a keyword. */
  least(keyword: string, otherwise = 0): number {
    return Math.max(otherwise, ...this.valuesOf<number>(keyword));
  }

  /** The tightest of the upper bounds under a keyword. */
  most(keyword: string): number {
    return Math.min(...this.valuesOf<number>(keyword));
  }

  allows(value: unknown): boolean {
    // The validator cannot read a pattern that is valid only without the flag `u`.
    const fitsPatterns = typeof value !== 'string' || this.#patterns.every((pattern) => pattern?.test(value) !== false);
    return fitsPatterns && this.#validator.allows(value, this.#whole);
  }

  surelyRefuses(value: unknown): boolean {
    return this.#validator.refusalOf(value, this.#whole) !== undefined;
  }

  get #keywords(): string[] {
    return this.parts.flatMap(Object.keys);
  }
}
