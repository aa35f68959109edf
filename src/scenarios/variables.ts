import { printNames } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';
import { Part } from './part.ts';
import * as schemas from './schema.ts';
import { asWritten, type Bare } from './source.ts';

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** A number stays one where a variable is the whole value. */
export type Variables = ReadonlyMap<string, string | Bare>;

/** The variables that a file or a case declares, over those of its file. */
export function variablesOf(holder: Part, inherited: Variables = new Map()): Variables {
  const declared = filledIn(holder.find('variables'), new Map());
  if (!declared) return inherited;
  const names = Object.keys(declared.parse(schemas.Variables));
  return new Map([...inherited, ...names.map((name) => [name, declared.at(name).value as string | Bare] as const)]);
}

/** Checks the variables that a case ends up with, since it may override one of its file's. */
export function checkVariables(variables: Variables, item: Part, file: Part): void {
  for (const [name, value] of variables) {
    const used =
      typeof value === 'string' && [...value.matchAll(PLACEHOLDER)].find(([, key = '']) => variables.has(key));
    if (!used) continue;
    const declared = item.find('variables')?.find(name) ?? file.at('variables').at(name);
    throw declared.error(`A variable cannot use another. Write out ${used[0]}.`);
  }
}

/** Fills in `{{variable}}` and `${ENV:-default}` in every string and RegExp. What is filled in is not read again. */
export function filledIn(part: Part | undefined, variables: Variables): Part | undefined {
  return part && new Part(part.source, part.path, filledValue(part, variables));
}

function filledValue(part: Part, variables: Variables): unknown {
  const { value } = part;
  if (Array.isArray(value)) return part.items.map((item) => filledValue(item, variables));
  if (isPlainObject(value))
    return Object.fromEntries(Object.keys(value).map((key) => [key, filledValue(part.at(key), variables)]));
  if (value instanceof RegExp) return part.check(() => new RegExp(filledText(value.source, variables), value.flags));
  if (typeof value !== 'string') return value;
  const whole = variables.get(/^\{\{\s*([\w.-]+)\s*\}\}$/.exec(value)?.[1] ?? '');
  return whole ?? part.check(() => filledText(value, variables));
}

function filledText(text: string, variables: Variables): string {
  return text.replace(PLACEHOLDER, (whole, variable: string | undefined, name: string, fallback?: string) => {
    if (variable !== undefined) {
      // In a file without variables, braces are the prompt's own.
      const found = variables.size === 0 ? whole : variables.get(variable);
      if (found !== undefined) return String(asWritten(found));
      throw new Error(`${whole} names no variable. The variables are ${printNames(variables.keys())}.`);
    }
    const found = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    if (found || fallback !== undefined) return found || fallback || '';
    // A name with small letters is no environment variable, but perhaps a JavaScript template in a prompt.
    if (name !== name.toUpperCase()) return whole;
    if (found !== undefined) return found;
    throw new Error(`The environment variable ${name} is not set. Set it, or write \${${name}:-default}.`);
  });
}
