export type Method = (...args: never[]) => unknown;

/** What a Standard Schema parses to. */
export type SchemaOutput<Schema> = Schema extends { '~standard': { types?: { output: infer Output } | undefined } }
  ? Output
  : unknown;
