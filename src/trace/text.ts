export function shorten(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** A name, in quotes where it could be mistaken for the text around it. */
export function printName(name: string): string {
  return /^[\p{L}\p{N}_$][\p{L}\p{M}\p{N}_$.:/ -]*(?<! )$/u.test(name) ? name : JSON.stringify(name);
}

export function indent(text: string, by = '  '): string {
  return by + text.replaceAll('\n', `\n${by}`);
}
