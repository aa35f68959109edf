// Prints every package that importing the given entries loads.
import { register } from 'node:module';

const hook = `
  import { writeSync } from 'node:fs';
  export function resolve(name, context, next) {
    if (/^(?!node:|file:|\\.)/.test(name)) writeSync(1, name + '\\n');
    return next(name, context);
  }`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
for (const entry of process.argv.slice(2)) await import(entry);
