import type { AIMessageFields, ToolCall as ModelToolCall } from '@langchain/core/messages';
import { newId } from '../../../script/ids.ts';
import type { AvailableCalls } from '../../../script/types.ts';
import { agentCallOf, nameFor } from '../../../session/agent-names.ts';
import { noteNewResults } from '../../../session/new-results.ts';
import { branchFor } from '../../../session/parent.ts';
import type { Scope } from '../../../session/scope.ts';
import { StepRecorder } from '../../../session/step-recorder.ts';
import { UNNAMED } from '../../../trace/names.ts';
import { lastUserText } from '../../../trace/prompts.ts';
import type { Activation } from '../../../trace/types.ts';
import { jsonIn } from '../../../trace/values.ts';
import { finishHosted } from '../../kit/hosted-calls.ts';
import { parsedStepsIn } from '../../kit/output-errors.ts';
import { stepOrRetry } from '../../kit/retries.ts';
import type { Answer, AnswerCall } from '../../kit/scripted-answer.ts';
import { type NodeContext, nodeContextIn } from '../graph/graph-run.ts';
import { NodeActivation } from '../graph/node-activation.ts';
import { callsOutsideGraphs, type OpenCall, type OpenCalls, type OutputCall } from '../tools/open-calls.ts';
import type { CallOptions, ChatMessage, ChatModel, Classes, Generation, ToolCall } from '../types.ts';
import { observedIn } from '../wiring/observed.ts';
import { type Offer, offerTo } from './available-calls.ts';
import { alsoSent, newResultsIn, promptOf, textOf, tokensOf } from './messages.ts';
import { recordFromProviderForm, recordHosted } from './reply.ts';

/** The form of the call ids that Gemini's client makes up. */
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

type MessageFields = Pick<AIMessageFields, 'usage_metadata' | 'additional_kwargs'> & {
  content: string;
  tool_calls: ModelToolCall[];
};

/** One call of a chat model, as a step of the agent whose node makes it. */
export class ModelCall {
  readonly step: StepRecorder;
  readonly available: AvailableCalls;
  readonly #nodeContext: NodeContext | undefined;
  readonly #agent: NodeActivation;
  readonly #openCalls: OpenCalls;
  readonly #messages: ChatMessage[];
  readonly #offer: Offer;
  /** The call offers its tools as `functions`, OpenAI's first form. */
  readonly #hasFunctions: boolean;
  /** The calls in the script's reply. */
  #scripted: AnswerCall[] = [];

  constructor(scope: Scope, model: ChatModel, messages: ChatMessage[], options: CallOptions, classes: Classes) {
    const { session } = scope;
    const nodeContext = nodeContextIn(scope);
    this.#nodeContext = nodeContext;
    this.#offer = offerTo(model, options, classes, nodeContext);
    this.available = this.#offer.available;
    this.#messages = messages;
    this.#hasFunctions = options.functions !== undefined;
    this.#openCalls = nodeContext?.openCalls ?? callsOutsideGraphs(session);
    this.#openCalls.settle(messages, nodeContext?.isDeclined);

    const { tools } = this.available;
    const modelId = [model.model, model.modelName].find((id) => typeof id === 'string')?.replace(/^models\//, '');
    const agent = nodeContext?.agent();
    const prompt = promptOf(messages);
    const name = (): string | undefined => nameFor(session, () => agentCallOf(prompt, tools, modelId));
    if (agent?.name === UNNAMED && !agent.hasStarted) agent.name = name() ?? UNNAMED;
    const begin = (node: NodeActivation): Activation => {
      node.branch.setInput(lastUserText(prompt) || node.branch.input);
      return node.activate();
    };
    // Outside a graph each call is an agent of its own, unless it is a retry or a fallback of one that failed.
    this.step = stepOrRetry(session, agent ? begin(agent) : scope.parent, prompt, () => {
      const node = agent ?? new NodeActivation(...branchFor(scope, name()));
      return StepRecorder.start(node.branch, begin(node).agent, undefined, prompt);
    });
    this.#agent = agent ?? new NodeActivation(this.step.branch, this.step.activation.agent);
    this.step.prompt.add(alsoSent(messages, model.invocationParams?.(options)));
    noteNewResults(this.step, () => newResultsIn(messages));
    this.step.noteSettings(modelId, tools, options.tool_choice);
    this.step.noteProvider(model._llmType?.());
    this.#declareTools();
  }

  /** The base class's `withStructuredOutput` reads only a chunk, even from `invoke`. */
  get needsChunk(): boolean {
    return this.#offer.outputs.length > 0 && !this.#offer.wantsOutput && !this.#nodeContext?.bindsTools;
  }

  /** The script's reply, as the fields of an `AIMessage`. */
  fieldsOf({ parts, tokens, isOutput }: Answer): MessageFields {
    const usage = tokens && {
      usage_metadata: {
        input_tokens: tokens.prompt,
        output_tokens: tokens.completion,
        total_tokens: tokens.total,
        ...(tokens.cached && { input_token_details: { cache_read: tokens.cached } }),
      },
    };
    const content = parts.filter((part) => typeof part === 'string').join('');
    this.#scripted = parts.filter((part) => typeof part !== 'string');
    // `withStructuredOutput` of a model that has none of its own binds one tool, under any name.
    if (isOutput && this.available.tools.length === 1 && !this.#nodeContext?.tools.length)
      this.#offer.outputs = this.available.tools;
    const outputTool = isOutput && (this.available.outputTool ?? this.#offer.outputs[0]);
    const calls = outputTool
      ? [{ id: `output_${newId()}`, name: outputTool, input: JSON.parse(content) }]
      : this.#scripted.filter(({ result }) => !result);
    const tool_calls = calls.map(
      ({ id, name, input }): ModelToolCall => ({ type: 'tool_call', id, name, args: input }),
    );
    return { content: outputTool ? '' : content, tool_calls, ...usage, ...this.#asOpenAiGives(tool_calls) };
  }

  /** OpenAI's models also give their calls as they came, which older agents and many apps read. */
  #asOpenAiGives(calls: ModelToolCall[]): Pick<MessageFields, 'additional_kwargs'> {
    const tool_calls = calls.map(({ id = '', name, args }) => ({
      id,
      type: 'function' as const,
      function: { name, arguments: JSON.stringify(args) },
    }));
    if (!tool_calls[0] || !this.step.span.provider?.includes('openai')) return {};
    return { additional_kwargs: this.#hasFunctions ? { function_call: tool_calls[0].function } : { tool_calls } };
  }

  respond(generation: Generation = { text: '', message: { content: '' } }): void {
    const { step } = this;
    const { message } = generation;
    const text = textOf(message);
    const outputs = message.tool_calls?.filter(({ name }) => this.#offer.outputs.includes(name)) ?? [];
    const calls = (message.tool_calls ?? []).filter((call) => !outputs.includes(call));
    const [output] = outputs;
    step.respond({ text, tokens: tokensOf(message) });
    if (output) step.noteOutput(output.args);
    parsedStepsIn(step.branch.session).push(step);
    for (const { id, name, input, result } of this.#scripted)
      if (result) finishHosted(step.call(id, name, input), result);
    recordFromProviderForm(step, generation);
    recordHosted(step, generation, this.available.hosted ?? []);
    for (const call of calls) this.#openCalls.open.add(this.#request(call));
    for (const call of outputs) this.#openCalls.outputs.add(this.#output(call));
    // In a stream, the input of a provider's tool is left over as a call with no name.
    for (const { id = '', name = '', args } of message.invalid_tool_calls ?? [])
      if (name || id) step.call(id, name, args).reject('invalid input', 'Its arguments are not JSON');

    // A middleware's hook may call a model too, but only what the hook writes to the state is the agent's answer.
    if (this.#nodeContext?.isHook) return;
    // Of overlapping calls, the one that started last speaks for the node, whichever finishes last.
    if (!step.isLatest) return;
    if (output) this.#agent.setAnswer(output.args, true);
    else if (this.#offer.wantsOutput) this.#agent.setAnswer(jsonIn(text) ?? text, true);
    else this.#agent.setAnswer(calls.length === 0 ? text : undefined);
    if (!this.#nodeContext) this.#agent.finish();
  }

  #request({ id = '', name, args }: ToolCall): OpenCall {
    const { step } = this;
    if (UUID.test(id)) step.branch.session.replayer?.noteMadeUpId(id);
    return {
      call: step.call(id, name, args),
      step,
      agent: this.#agent,
      isOffered: this.available.tools.includes(name),
      hasBody: this.#offer.withBody.includes(name),
      isInGraph: this.#nodeContext !== undefined,
      stale: this.#resultsFor(id),
    };
  }

  #output(call: ToolCall): OutputCall {
    const { step } = this;
    return {
      call,
      step,
      stale: this.#resultsFor(call.id),
      asCall: () => {
        this.#agent.setAnswer(undefined);
        step.noteOutput(undefined);
        if (!this.#nodeContext) step.branch.reopen();
        if (!this.#nodeContext) this.#agent.finish();
        return this.#request(call);
      },
      // An agent that accepts an output has withdrawn its call by now.
      onResult: (result) => {
        if (!this.#nodeContext?.bindsTools) return;
        step.noteError(`Its output was refused: ${textOf(result)}`);
        this.#agent.setAnswer(undefined);
      },
    };
  }

  #resultsFor(id: string | undefined): ChatMessage[] {
    return this.#messages.filter((earlier) => earlier.tool_call_id === id);
  }

  #declareTools(): void {
    const { session } = this.step.branch;
    const { agent } = this.step.activation;
    const transfers = [...this.available.handoffs.values()].map(({ name }) => name);
    const tools = this.available.tools.filter((name) => !this.#offer.outputs.includes(name));
    const bound = tools.filter((name) => this.#offer.bound.includes(name) && !/^extract-\d+$/.test(name));
    const isNoTransfer = (name: string): boolean => !transfers.includes(name);
    session.recorder.assume(agent, tools.filter(isNoTransfer));
    session.recorder.declare(agent, bound.filter(isNoTransfer));
    if (this.#nodeContext && !this.#nodeContext.bindsTools) observedIn(session).bind(this.#nodeContext.node, bound);
  }
}
