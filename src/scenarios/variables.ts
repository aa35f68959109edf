import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { printNames } from '../trace/print.ts';
import type { Fields } from '../trace/values.ts';
import * as schemas from './schema.ts';
import { parseAt } from './schema.ts';
import { asWritten, type Bare, mapLeaves, type Source } from './source.ts';

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** A number stays one where a variable is the whole value. */
export type Variables = ReadonlyMap<string, string | Bare>;

/** What a file or a case declares. `templates` names those of its variables that hold a placeholder. */
interface Declared {
  values: Variables;
  templates: string[];
}

/** A file's variables are read once, not once for each case. */
const declared = new WeakMap<Fields, Declared>();

/** The variables of a file and of its case, the later overriding the earlier. */
export function variablesOf(holders: [Fields, Path][], source: Source): Variables {
  const scopes = holders.map(([holder, path]) => ({ path, ...declaredIn(holder, path, source) }));
  const filled = scopes.filter(({ values }) => values.size > 0).map(({ values }) => values);
  const variables: Variables =
    filled.length === 1 ? (filled[0] as Variables) : new Map(filled.flatMap((values) => [...values]));
  for (const name of scopes.flatMap(({ templates }) => templates)) {
    const used = placeholdersIn(variables.get(name)).find(([, other = '']) => variables.has(other));
    const path = scopes.findLast(({ values }) => values.has(name))?.path ?? [];
    if (used) throw source.error([...path, 'variables', name], `A variable cannot use another. Write out ${used[0]}.`);
  }
  return variables;
}

function declaredIn(holder: Fields, path: Path, source: Source): Declared {
  const known = declared.get(holder);
  if (known) return known;
  const at = [...path, 'variables'];
  const own = filledIn(holder.variables ?? {}, at, new Map(), source) as Record<string, string | Bare>;
  const names = Object.keys(parseAt(schemas.Variables, own, at, source));
  const values: Variables = new Map(names.map((name) => [name, own[name] ?? '']));
  const read = { values, templates: names.filter((name) => placeholdersIn(own[name]).length > 0) };
  declared.set(holder, read);
  return read;
}

function placeholdersIn(value: unknown): RegExpExecArray[] {
  return [...String(asWritten(value)).matchAll(PLACEHOLDER)];
}

/** Fills in `{{variable}}` and `${ENV:-default}` in every string and RegExp. What is filled in is not read again. */
export function filledIn(value: unknown, path: Path, variables: Variables, source: Source): unknown {
  return mapLeaves(value, path, (leaf, at) => {
    if (typeof leaf === 'string')
      return (
        variables.get(/^\{\{\s*([\w.-]+)\s*\}\}$/.exec(leaf)?.[1] ?? '') ?? filledText(leaf, at, variables, source)
      );
    if (!(leaf instanceof RegExp)) return leaf;
    const pattern = filledText(leaf.source, at, variables, source);
    try {
      return new RegExp(pattern, leaf.flags);
    } catch (error) {
      throw source.error(at, `${messageOf(error)}.`);
    }
  });
}

function filledText(text: string, at: Path, variables: Variables, source: Source): string {
  return text.replace(
    PLACEHOLDER,
    (whole, variable: string | undefined, name: string, fallback: string | undefined) => {
      if (variable !== undefined) {
        // In a file without variables, braces are the prompt's own.
        const found = variables.size === 0 ? whole : variables.get(variable);
        if (found === undefined)
          throw source.error(at, `${whole} names no variable. The variables are ${printNames(variables.keys())}.`);
        return String(asWritten(found));
      }
      const found = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
      if (found || fallback !== undefined) return found || fallback || '';
      // Such as a JavaScript template in a prompt.
      if (name !== name.toUpperCase()) return whole;
      if (found === undefined)
        throw source.error(at, `The environment variable ${name} is not set. Set it, or write \${${name}:-default}.`);
      return found;
    },
  );
}
