import type { OutputUnit, Schema } from '@cfworker/json-schema';
import { required } from '../support/required.ts';
import type { Fields } from '../trace/values.ts';
import { standardSchema } from './dialects.ts';
import { schemasOf } from './schemas.ts';
import type { AvailableCalls } from './types.ts';

type Library = typeof import('@cfworker/json-schema');

/** Checks JSON values against a schema of any dialect, or against a part of it. What it cannot read refuses nothing. */
export class SchemaValidator {
  readonly root: Fields;
  // Few runs need the library, so it loads here and not with the first run.
  readonly #library: Library = required()('@cfworker/json-schema');
  readonly #schemasByUri: Record<string, Schema | boolean> = Object.create(null);

  constructor(schema: Fields) {
    this.root = standardSchema(schema);
    try {
      this.#library.dereference(this.root as Schema, this.#schemasByUri);
    } catch {
      // Two parts have the same `$id`. Only the references that were not reached stay unresolved.
    }
  }

  /** The schema that a part's `$ref` leads to, if it can be found. */
  targetOf(part: Fields): unknown {
    return this.#schemasByUri[String((part as Schema).__absolute_ref__)];
  }

  /** Whether the value is valid, by the strictest reading of each `format`. */
  allows(value: unknown, part: Fields = this.root): boolean {
    return this.#errorsIn(value, part).length === 0;
  }

  /** Why the value is invalid, if it surely is. Validators differ on `format`, and by the standard need not check it. */
  refusalOf(value: unknown, part: Fields = this.root): string | undefined {
    const errors = this.#errorsIn(value, part);
    if (errors.length === 0 || errors.some(({ keyword }) => keyword === 'format')) return undefined;
    return errors
      .filter(({ keyword }) => !/^(properties|items|allOf|\$ref)$/.test(keyword))
      .map(({ instanceLocation, error }) => `${instanceLocation.replace('#', 'input')}: ${error}`)
      .join('\n');
  }

  #errorsIn(value: unknown, part: Fields): OutputUnit[] {
    try {
      return this.#library.validate(value, part as Schema, '2020-12', this.#schemasByUri).errors;
    } catch {
      return [];
    }
  }
}

/** Why a request's schema refuses the input of a call. Frameworks check that themselves, but a hand-written loop may not. */
export function refusalOfInput(available: AvailableCalls, tool: string, input: unknown): string | undefined {
  const schema = new Map(Object.entries(schemasOf(available))).get(tool);
  return schema && new SchemaValidator(schema).refusalOf(input);
}
