/** What a function team gets beside the prompt. */
export interface TeamInfo<Context = unknown> {
  context: Context;
  signal: AbortSignal;
}

/** A function that calls agents itself. They are traced and scripted with no registration. */
export type TeamFunction<Prompt = string, Context = unknown, Result = unknown> = (
  prompt: Prompt,
  info: TeamInfo<Context>,
) => Result;
