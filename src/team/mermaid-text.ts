import { shorten } from '../trace/print.ts';

const MAX_LABEL = 60;

/** What Mermaid, its Markdown or its HTML could read as syntax. */
const NAME_SYNTAX = /[^\p{L}\p{N} ,…_]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=direction) |^ $/gu;
/** A message is no Markdown, so it keeps its punctuation. It may begin with the option `wrap:`. */
const MESSAGE_SYNTAX = /[^\p{L}\p{N} ,…_.?!'"=/(){}[\]:]|(?<=^|wrap):|:(?! )|^ $/gu;

function escaped(text: string, syntax: RegExp): string {
  const oneLine = shorten(text.replace(/\s+/g, ' ').trim(), MAX_LABEL) || ' ';
  return oneLine.replace(syntax, (character) => `#${character.codePointAt(0)};`);
}

export const label = (name: string): string => escaped(name, NAME_SYNTAX);
export const message = (text: string): string => escaped(text, MESSAGE_SYNTAX);
