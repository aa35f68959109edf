import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { importerOf } from './locate.ts';
import { required } from './required.ts';

type Resolve = (name: string) => string;

let resolver: { resolve?: Resolve } | undefined;

/** Jest and Vitest's vm pools link ES modules themselves, and only some of their versions can do so without waiting. */
function resolveImport(): Resolve | undefined {
  try {
    resolver ??= isCommonJsOnly() ? {} : required()('./resolve-import.mjs');
  } catch {
    resolver = {};
  }
  return resolver?.resolve;
}

/** Whether this is Jest without its ESM flag. */
function isCommonJsOnly(): boolean {
  return process.env.JEST_WORKER_ID !== undefined && !('SourceTextModule' in required()('node:vm'));
}

/** The module that `import()` would give, without waiting. Throws where that cannot be done. */
export function importNow<Module>(name: string): Module {
  const resolve = resolveImport();
  if (!resolve) throw new Error(`${name} can be imported only asynchronously`);
  const importer = importerOf(name);
  const url = importer ? required()('import-meta-resolve').resolve(name, pathToFileURL(importer).href) : resolve(name);
  return required()(fileURLToPath(url));
}

const readFiles = new Set<string>();
let hasDynamicImport = false;

/**
 * Whether the app may yet import a package that `importNow` cannot reach. Jest lists the ES modules that it has loaded,
 * and so shows whether any of the app's has an `import()`. Where they are not listed, any may have one.
 */
export function mayImportOutOfReach(): boolean {
  if (hasDynamicImport || resolveImport() || isCommonJsOnly()) return hasDynamicImport;
  const files = Object.keys(required().cache);
  const thisFile = fileURLToPath(import.meta.url);
  const isUnread = (file: string): boolean =>
    !readFiles.has(file) && !/[\\/]node_modules[\\/]/.test(file) && dirname(file) !== dirname(thisFile);
  hasDynamicImport =
    !thisFile.endsWith('.mjs') || !files.includes(thisFile) || files.filter(isUnread).some(importsDynamically);
  return hasDynamicImport;
}

function importsDynamically(file: string): boolean {
  readFiles.add(file);
  try {
    return /\bimport\s*\(/.test(readFileSync(file, 'utf8'));
  } catch {
    return true;
  }
}
