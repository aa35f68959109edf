export type Method = (...args: never[]) => unknown;

type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type ValueOfAny<Union, Key> = Union extends unknown ? (Key extends keyof Union ? Union[Key] : never) : never;

/** Any member of a framework's union, as one object that may have each member's fields. It is read without narrowing. */
export type AnyOf<Union> = { [Key in KeyOfAny<Union>]?: ValueOfAny<Union, Key> };

/** What a Standard Schema parses to. */
export type SchemaOutput<Schema> = Schema extends { '~standard': { types?: { output: infer Output } | undefined } }
  ? Output
  : unknown;
