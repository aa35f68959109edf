import type { AvailableCalls } from '../../script/types.ts';
import { DENIED } from '../../session/approval.ts';
import type { CallRecorder } from '../../session/call-recorder.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import type { TransferRecorder } from '../../session/transfer-recorder.ts';
import { spokenText } from '../../trace/message-text.ts';
import { tokensFrom } from '../../trace/tokens.ts';
import { inputOf } from './items.ts';
import { OPENAI_AGENTS } from './needs.ts';
import { isSubAgentTool, nameOf, TRANSFER_PREFIX } from './team.ts';
import type { Item, ModelResponse, Tool } from './types.ts';

/** One step, and what became of the calls that its model made. */
export class Turn {
  readonly step: StepRecorder;
  readonly available: AvailableCalls;
  readonly calls: CallRecorder[] = [];
  readonly #tools: Tool[];
  readonly #toolProblem: string | undefined;
  readonly #transfers: TransferRecorder[] = [];

  constructor(step: StepRecorder, available: AvailableCalls, tools: Tool[], toolProblem: string | undefined) {
    this.#toolProblem = toolProblem;
    this.step = step;
    this.available = available;
    this.#tools = tools;
  }

  respond({ output, usage }: ModelResponse): void {
    const said = output.filter(({ role }) => role === 'assistant').map(({ content }) => spokenText(content));
    this.step.respond({ text: said.join(''), tokens: tokensFrom(usage?.inputTokens, usage?.outputTokens) });
    for (const item of output) {
      if (item.type === 'function_call') this.#functionCall(item);
      else if (item.type === 'hosted_tool_call') this.#hostedCall(item);
      else if (item.callId && item.type?.endsWith('_call')) this.#localCall(item);
    }
  }

  /** The framework carries out the first transfer of a turn, and drops the others. */
  handOff(to: string): void {
    const [first, ...dropped] = this.#transfers;
    for (const transfer of dropped) transfer.accept();
    first?.accept(to);
  }

  /** The framework tells of a transfer's bad input only by throwing. */
  failTransfer(error: unknown): void {
    const [first] = this.#transfers;
    if (first?.span.status === 'unfinished') first.reject('invalid input', error);
  }

  /** Rejects the calls that are still pending. The framework has gone on, so they will never run. */
  settle(): void {
    for (const call of this.calls) {
      if (call.span.status === 'unfinished' && !call.isInterrupted) OPENAI_AGENTS.missing('agent_tool_end');
      if (call.span.status !== 'pending') continue;
      if (typeof call.span.input === 'string') call.reject('invalid input', 'Its arguments are not JSON');
      else call.reject('denied', DENIED);
    }
  }

  #functionCall(item: Item): void {
    const { callId = '' } = item;
    const name = nameOf(item);
    const isOffered = this.available.tools.includes(name);
    const [to] = [...this.available.handoffs].find(([, transfer]) => transfer.name === name) ?? [];
    if (to !== undefined) return void this.#transfers.push(this.step.transfer(callId, name, to));
    if (!isOffered) {
      const request = name.startsWith(TRANSFER_PREFIX)
        ? this.step.transfer(callId, name, name.slice(TRANSFER_PREFIX.length))
        : this.step.call(callId, name, inputOf(item));
      request.reject('not available', `Tool ${name} not found`);
      return;
    }
    if (this.#toolProblem) OPENAI_AGENTS.mismatch(this.#toolProblem);
    const call = this.step.call(callId, name, inputOf(item));
    if (isSubAgentTool(this.#tools.find((tool) => nameOf(tool) === name))) call.markWrapper();
    this.calls.push(call);
  }

  #hostedCall(item: Item): void {
    const given = item.name ?? '';
    // The API names a call after its kind, such as `web_search_call`.
    const name =
      this.available.hosted?.find((tool) => tool === given || tool.startsWith(given.replace(/_call$/, ''))) ?? given;
    const call = this.step.call(item.id ?? '', name, inputOf(item));
    if (given === 'mcp_approval_request') return;
    call.start();
    if (item.status === 'failed') call.fail(item.output ?? 'It failed at the provider');
    else call.finish(item.output);
  }

  /** A shell, computer or patch call. */
  #localCall(item: Item): void {
    const tool = this.#tools.find(({ type }) => `${type}_call` === item.type);
    if (tool) this.calls.push(this.step.call(item.callId ?? '', tool.name, inputOf(item)));
  }
}
