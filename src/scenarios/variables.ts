import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { printNames } from '../trace/print.ts';
import type { Fields } from '../trace/values.ts';
import * as schemas from './schema.ts';
import { parseAt } from './schema.ts';
import { asWritten, type Bare, mapLeaves, type Source } from './source.ts';

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** A number stays one where a variable is the whole value. */
export type Variables = Map<string, string | Bare>;

/** The variables of a file and of its case, the later overriding the earlier. */
export function variablesOf(holders: [Fields, Path][], source: Source): Variables {
  const variables: Variables = new Map();
  const paths = new Map<string, Path>();
  for (const [holder, path] of holders) {
    const at = [...path, 'variables'];
    const own = filledIn(holder.variables ?? {}, at, new Map(), source) as Record<string, string | Bare>;
    for (const name of Object.keys(parseAt(schemas.Variables, own, at, source))) {
      variables.set(name, own[name] ?? '');
      paths.set(name, [...at, name]);
    }
  }
  for (const [name, value] of variables) {
    const used = [...String(asWritten(value)).matchAll(PLACEHOLDER)].find(([, other = '']) => variables.has(other));
    if (used) throw source.error(paths.get(name) ?? [], `A variable cannot use another. Write out ${used[0]}.`);
  }
  return variables;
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
