import { readFileSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { Failure } from './model.ts';

interface Frame {
  file: string;
  line: number;
  column: number;
}

const CONTEXT_LINES = 2;
/** A message may quote a stack, and must not make the report show a file such as `.env`. */
const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte|ya?ml|json)$/;

/** A failure without colour codes, at the first frame that is in the project's own code. */
export function failureOf(message: string, diff: string | undefined, frames: Frame[], root: string): Failure {
  const failure = {
    message: stripVTControlCharacters(message).trimEnd(),
    diff: diff ? stripVTControlCharacters(diff) : undefined,
  };
  for (const { file, line, column } of frames) {
    const path = pathWithin(root, file);
    const source = path && sourceAround(resolve(root, path), line);
    if (source) return { ...failure, location: `${path}:${line}:${column}`, source };
  }
  return failure;
}

export function framesIn(stack: string): Frame[] {
  return [...stripVTControlCharacters(stack).matchAll(/^ +at (?:async )?(?:.*? \()?(.+):(\d+):(\d+)\)?$/gm)].map(
    ([, file = '', line, column]) => ({ file, line: Number(line), column: Number(column) }),
  );
}

function pathWithin(root: string, file: string): string | undefined {
  const path = relative(root, resolve(root, file.startsWith('file:///') ? fileURLToPath(file) : file));
  const parts = path.split(sep);
  const isInProject = !isAbsolute(path) && parts[0] !== '..' && !parts.includes('node_modules');
  return isInProject && SOURCE_FILE.test(path) ? parts.join('/') : undefined;
}

function sourceAround(file: string, line: number): string | undefined {
  let lines: string[];
  try {
    lines = readFileSync(file, 'utf8').trimEnd().split(/\r?\n/);
  } catch {
    return undefined;
  }
  if (line > lines.length) return undefined;
  const first = Math.max(line - CONTEXT_LINES, 1);
  const width = String(line + CONTEXT_LINES).length;
  return lines
    .slice(first - 1, line + CONTEXT_LINES)
    .map((text, index) => `${first + index === line ? '>' : ' '} ${String(first + index).padStart(width)} | ${text}`)
    .join('\n');
}
