export type Redaction = readonly (string | RegExp)[];

export const MASK = '[redacted]';

/** Replaces what the RegExps of `redact` match. */
export function mask(text: string, redact: Redaction, replacement: string = MASK): string {
  let masked = text;
  for (const rule of redact) {
    if (typeof rule === 'string') continue;
    masked = masked.replace(everywhere(rule), (found) => found && replacement);
  }
  return masked;
}

/** A copy that finds every match, whatever the user's flags and `lastIndex`. */
export function everywhere({ source, flags }: RegExp): RegExp {
  return new RegExp(source, `${flags.replace(/[gy]/g, '')}g`);
}
