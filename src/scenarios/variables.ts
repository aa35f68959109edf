import type { Path } from '../trace/differences.ts';
import { printNames } from '../trace/print.ts';
import { mapLeaves, type Source } from './source.ts';

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Fills in `{{variable}}` and `${ENV:-default}` in every string. What is filled in is text, and is not read again. */
export function filledIn(value: unknown, path: Path, variables: Map<string, string>, source: Source): unknown {
  return mapLeaves(value, path, (leaf, at) => {
    if (typeof leaf !== 'string') return leaf;
    return leaf.replace(
      PLACEHOLDER,
      (whole, variable: string | undefined, name: string, fallback: string | undefined) => {
        if (variable !== undefined) {
          // In a file without variables, braces are the prompt's own.
          const found = variables.size === 0 ? whole : variables.get(variable);
          if (found === undefined)
            throw source.error(at, `${whole} names no variable. The variables are ${printNames(variables.keys())}.`);
          return found;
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
  });
}
