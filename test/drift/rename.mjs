// A module hook that changes the frameworks' code as it loads, as a new version might.
import { appendFileSync } from 'node:fs';

let settings;

export function initialize(given) {
  settings = given;
}

export function resolve(specifier, context, next) {
  return next(specifier.replace(/^ai(?=\/|$)/, settings.ai ?? 'ai'), context);
}

export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!settings.pattern || !loaded.source || !new RegExp(settings.files).test(url)) return loaded;
  const source = Buffer.from(loaded.source).toString();
  const changed = source.replace(new RegExp(settings.pattern, 'g'), settings.replacement);
  if (changed !== source) appendFileSync(settings.log, `${url}\n`);
  return { ...loaded, source: changed };
}
