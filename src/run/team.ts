type Method = (...args: never[]) => unknown;

/** A framework's agent or graph, or a plain system. Told apart by shape, so that these types need no framework. */
export type TeamObject =
  | { handoffToolName: string }
  | { asTool: Method }
  | { invoke: Method }
  | { run: Method }
  | { execute: Method }
  | { stream: Method };

/** Whatever `run()` takes. */
export type AnyTeam = TeamObject | Method;

type SchemaOutput<Schema> = Schema extends { '~standard': { types?: { output: infer Output } | undefined } }
  ? Output
  : unknown;

/** The type of `run.output` for an agent, from its schema. */
export type AgentOutput<Team> = Team extends { handoffToolName: string; output?: infer Schema }
  ? SchemaOutput<NonNullable<Schema>>
  : Team extends { outputType: infer Schema }
    ? SchemaOutput<Schema>
    : Team extends { generate(options: never): PromiseLike<{ output: infer Output }> }
      ? [Output] extends [never]
        ? unknown
        : Output
      : Team extends { invoke(...args: never[]): PromiseLike<{ structuredResponse: infer Output }> }
        ? Output
        : unknown;

/** The type of `run.output` for what a function team returns. */
export type FunctionOutput<Result> = Result extends string
  ? undefined
  : Result extends
        | { steps: unknown; totalUsage: unknown }
        | { rawResponses: unknown }
        | { messages: { lc_kwargs: unknown }[] }
        | { bodyUsed: boolean }
        | AsyncIterable<unknown>
        | { getReader: Method }
        | Method
    ? unknown
    : Result;
