import type { RunOptions } from '../run/options.ts';
import type { RunMetadata } from '../trace/metadata.ts';
import type { Prompt, Tokens } from '../trace/types.ts';

/** Rewrites a prompt. For a plain system it may return an object, which is then that system's whole `input`. */
export type InputTransformer = { transform(prompt: Prompt): Prompt | object | Promise<Prompt | object> }['transform'];

/** Rewrites the final text. `response` is what the team itself returned. */
export type OutputTransformer = { transform(text: string, response: unknown): string | Promise<string> }['transform'];

/** The options of ArtemisKit's DeepAgents adapter, and those of `run()`. */
export interface AdapterOptions extends RunOptions {
  /** Becomes `result.model` and `metadata.name`. */
  name?: string;
  /** With `false`, `metadata` has no `traces`. Counts and verdicts stay the same. */
  captureTraces?: boolean;
  /** With `false`, `metadata` has no `messages`. Counts and verdicts stay the same. */
  captureMessages?: boolean;
  /** Milliseconds. It takes the place of `timeout`. Default 300,000. */
  executionTimeout?: number;
  /** A function, or its name in `transformers`. */
  inputTransformer?: string | InputTransformer;
  /** A function, or its name in `transformers`. */
  outputTransformer?: string | OutputTransformer;
  transformers?: Readonly<Record<string, InputTransformer | OutputTransformer>>;
  /** ArtemisKit sets this. It is ignored. */
  provider?: string;
}

/** ArtemisKit adds settings for single models, such as `temperature`. A team has its own, so they are ignored. */
export interface AdapterRequest {
  prompt: Prompt;
}

/** What `generate()` gives. The matchers accept it, and its `raw.metadata`. */
export interface AdapterResult {
  id: string;
  model: string;
  text: string;
  tokens: Tokens;
  latencyMs: number;
  /** `length` at the step limit, `tool_calls` when interrupted, and absent for a run that was cut off. */
  finishReason?: 'stop' | 'length' | 'tool_calls';
  raw: { response: unknown; metadata: RunMetadata };
}

/** The text as it comes, and then the whole result. */
export interface AdapterStream extends AsyncIterable<string> {
  result: Promise<AdapterResult>;
}

export interface AdapterCapabilities {
  streaming: boolean;
  functionCalling: boolean;
  toolUse: boolean;
  maxContext: number;
}
