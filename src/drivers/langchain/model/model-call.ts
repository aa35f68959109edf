import { newId } from '../../../script/ids.ts';
import type { AvailableCalls } from '../../../script/types.ts';
import { branchFor } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import type { Session } from '../../../session/session.ts';
import { perSession } from '../../../session/session.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { lastUserText } from '../../../trace/prompts.ts';
import { tokensFrom } from '../../../trace/tokens.ts';
import type { Message } from '../../../trace/types.ts';
import { jsonIn } from '../../../trace/values.ts';
import { stepOrRetry } from '../../kit/retries.ts';
import type { Answer } from '../../kit/scripted-answer.ts';
import { NodeActivation } from '../graph/node-activation.ts';
import { type NodeContext, nodeContextIn } from '../graph/node-context.ts';
import { OpenCalls } from '../tools/open-calls.ts';
import type { CallOptions, ChatMessage, ChatModel, ToolCall } from '../types.ts';
import { ObservedWiring } from '../wiring/observed.ts';
import { availableCalls, boundTools, offeredTools, outputTool, wantsOutput } from './available-calls.ts';
import { promptOf, textOf } from './messages.ts';

/** The calls of models that run outside any graph. */
export const callsOutsideGraphs = perSession('langchain-calls-outside-graphs', (session) => new OpenCalls(session));

export interface MessageFields {
  content: string;
  tool_calls: ToolCall[];
  usage_metadata?: object;
}

/** One call of a chat model, as a step of the agent whose node makes it. */
export class ModelCall {
  readonly step: StepRecorder;
  readonly available: AvailableCalls;
  readonly #nodeContext: NodeContext | undefined;
  readonly #agent: NodeActivation;
  readonly #openCalls: OpenCalls;
  readonly #messages: ChatMessage[];
  readonly #wantsOutput: boolean;
  #outputTool: string | undefined;

  constructor(scope: Scope, model: ChatModel, messages: ChatMessage[], options: CallOptions) {
    const nodeContext = nodeContextIn(scope);
    const prompt = promptOf(messages);
    const tools = offeredTools(model, options, nodeContext);
    this.#nodeContext = nodeContext;
    this.#agent = nodeContext?.agent ?? new NodeActivation(...branchFor(scope, undefined));
    this.#openCalls = nodeContext?.openCalls ?? callsOutsideGraphs(scope.session);
    this.#outputTool = outputTool(tools, options, nodeContext);
    this.#wantsOutput = wantsOutput(options);
    this.available = { ...availableCalls(tools, nodeContext), outputTool: this.#outputTool };
    this.#messages = messages;
    this.#openCalls.settle(messages);
    this.step = this.#stepFor(prompt);
    this.#declare(scope.session, boundTools(model, options));
  }

  /** The base class's `withStructuredOutput` reads only a chunk, even from `invoke`. */
  get needsChunk(): boolean {
    return this.#outputTool !== undefined && !this.#wantsOutput && !this.#nodeContext?.bindsTools;
  }

  /** The script's reply, as the fields of an `AIMessage`. */
  fieldsOf({ parts, tokens, isOutput }: Answer): MessageFields {
    const usage = tokens && {
      usage_metadata: { input_tokens: tokens.prompt, output_tokens: tokens.completion, total_tokens: tokens.total },
    };
    const content = parts.filter((part) => typeof part === 'string').join('');
    // `withStructuredOutput` of a model that has none of its own binds one tool, under any name.
    if (isOutput && this.available.tools.length === 1 && !this.#nodeContext?.tools.length)
      this.#outputTool = this.available.tools[0];
    if (isOutput && this.#outputTool) {
      const id = `output_${newId()}`;
      return {
        content: '',
        tool_calls: [{ type: 'tool_call', id, name: this.#outputTool, args: JSON.parse(content) }],
        ...usage,
      };
    }
    const calls = parts.filter((part) => typeof part !== 'string');
    return {
      content,
      tool_calls: calls.map(({ id, name, input }) => ({ type: 'tool_call', id, name, args: input })),
      ...usage,
    };
  }

  respond(message: ChatMessage = { content: '' }): void {
    const { step } = this;
    const text = textOf(message);
    const output = message.tool_calls?.find(({ name }) => name === this.#outputTool);
    const calls = (message.tool_calls ?? []).filter((call) => call !== output);
    const { usage_metadata: usage } = message;
    step.respond({ text, tokens: tokensFrom(usage?.input_tokens, usage?.output_tokens) });
    for (const { id = '', name, args } of calls) {
      const isOffered = this.available.tools.includes(name);
      const stale = this.#messages.filter((earlier) => earlier.tool_call_id === id);
      this.#openCalls.open.add({ call: step.call(id, name, args), step, agent: this.#agent, isOffered, stale });
    }
    for (const { id = '', name, args } of message.invalid_tool_calls ?? [])
      step.call(id, name, args).reject('invalid input', 'Its arguments are not JSON');

    // A hook of an agent's middleware may call a model too. What counts there is what it writes to the state.
    if (this.#nodeContext?.isHook) return;
    // Of overlapping calls, the one that started last speaks for the node, whichever finishes last.
    if (!step.isLatest) return;
    if (output) this.#agent.setAnswer(output.args, true);
    else if (this.#wantsOutput) this.#agent.setAnswer(jsonIn(text) ?? text, true);
    else this.#agent.setAnswer(calls.length === 0 ? text : undefined);
    if (!this.#nodeContext) this.#agent.finish();
  }

  #declare(session: Session, seen: string[]): void {
    const { agent } = this.step.activation;
    const transfers = [...this.available.handoffs.values()].map(({ name }) => name);
    const tools = this.available.tools.filter((name) => name !== this.#outputTool);
    const bound = tools.filter((name) => seen.includes(name) && !/^extract-\d+$/.test(name));
    const isOwn = (name: string): boolean => !transfers.includes(name);
    session.recorder.assume(agent, tools.filter(isOwn));
    session.recorder.declare(agent, bound.filter(isOwn));
    if (this.#nodeContext && !this.#nodeContext.bindsTools)
      ObservedWiring.in(session).bind(this.#nodeContext.node, bound);
  }

  #stepFor(prompt: Message[]): StepRecorder {
    const { branch } = this.#agent;
    branch.setInput(lastUserText(prompt) || branch.input);
    const activation = this.#agent.activate();
    return stepOrRetry(branch.session, activation, prompt, () => branch.step(activation.agent, undefined, prompt));
  }
}
