import type { Message, Tokens } from '../trace/types.ts';

/** A stub for one call, as data. It wins over `tools`. */
export interface CallResult {
  returns?: unknown;
  /** The message of the error that the call throws. */
  throws?: string;
}

/** A call that a scripted model makes. `refused: true` expects the framework to turn it down. */
export type ScriptedCall = (
  | ({ tool: string; input?: unknown } & CallResult)
  /** Arguments as the model writes them, to test malformed ones over HTTP. The framework is expected to refuse them. */
  | { tool: string; rawInput: string }
  | { handoff: string }
  | ({ delegate: string; input: string } & CallResult)
) & {
  refused?: boolean;
};

/** What any object turn may add. */
export interface TurnExtras {
  /** What the model says beside its calls. */
  text?: string;
  /** Without it, the step reports no tokens. `cached` is a part of `prompt`. */
  usage?: { prompt: number; completion: number; cached?: number };
  /** Real milliseconds before the reply, also under fake timers. */
  delay?: number;
}

export type ScriptedFailure = Error | string | { status: number; message?: string };

/** One reply of a scripted model. A list of calls makes them in parallel. */
export type Turn =
  | string
  | readonly ScriptedCall[]
  | (TurnExtras &
      (
        | ScriptedCall
        | { calls: readonly ScriptedCall[] }
        | { output: unknown }
        | { error: ScriptedFailure }
        /** Over HTTP, the connection breaks after `text`. */
        | { disconnect: true }
        | { text: string }
      ));

/** What a script function is asked. */
export interface ScriptRequest {
  agent: string;
  /** The turns that this activation has taken so far. */
  step: number;
  /** The latest user text, or a sub-agent's task. */
  input: string;
  /** What the model is sent, instructions first. Tool calls and results are text. */
  messages: Message[];
  /** The names of the tools on offer, transfer tools included. */
  tools: string[];
  /** Each tool's input as JSON Schema, by name. */
  readonly schemas: Record<string, Record<string, unknown>>;
}

export type ScriptFunction = (request: ScriptRequest) => unknown;

/** Each agent's turns, by name. Every agent without an entry plays its own copy of `'*'`. */
export type Script = Readonly<Record<string, readonly Turn[] | ((request: ScriptRequest) => Turn | Promise<Turn>)>>;

/** What a stub gets beside the tool's input. */
export interface StubInfo<Context = unknown> {
  agent: string;
  context: Context;
  signal: AbortSignal;
}

/** Stands in for a tool's body. A method's type, so that a stub may declare the input that it expects. */
export type ToolStub<Context = unknown, Input = unknown> = {
  stub(input: Input, info: StubInfo<Context>): unknown;
}['stub'];

/** Every form of turn, in one shape. */
export interface ParsedTurn extends Omit<Reply, 'calls'> {
  /** Where it stands in the script, for messages. */
  label: string;
  source: Turn;
  calls: readonly ScriptedCall[];
  delay?: number;
}

export interface RawCall {
  name: string;
  input: unknown;
  rawInput?: string;
}

/** What an agent can call at one step, and how its framework spells that. */
export interface AvailableCalls {
  tools: string[];
  /** The step's tool choice is `'none'`, so the model may call nothing. */
  forbidsCalls?: boolean;
  /** The model's request, in the form of any framework or provider. Its schemas and settings are read from it. */
  request?(): object;
  /** The provider keeps more tools for this request, which it does not list. */
  hasStoredTools?: boolean | undefined;
  /** Those of `tools` that run at the provider. */
  hosted?: string[];
  /** The tool through which the model gives structured output. */
  outputTool?: string;
  /** Where there are several, picks the one that a scripted output fits. That is then `outputTool`. */
  outputToolFor?(json: string): string | undefined;
  /** The JSON that a model writes for a scripted output, where the framework asks for a wrapper around it. */
  wrapOutput?(json: string): string;
  /** Agent names, each with its transfer call. */
  handoffs: Map<string, RawCall>;
  /** Agent names, each with the call that gives it a task. */
  delegates: Map<string, (task: string) => RawCall>;
  /** The call for a handoff that is not on offer. Absent where the framework has no handoffs. */
  missingHandoff?(agent: string): RawCall & { why?: string };
  missingDelegate?(agent: string, task: string): RawCall;
}

/** A turn, in terms that any model API can express. */
export interface Reply {
  text: string;
  calls: (RawCall & { id: string; stub?: CallResult & { label: string } })[];
  isOutput: boolean;
  error?: ScriptedFailure;
  disconnects?: boolean;
  tokens?: Tokens;
}
