import type { CallRecorder } from '../../session/call-recorder.ts';
import { perSession, type Session } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { asText, printName } from '../../trace/print.ts';
import type { Activation } from '../../trace/types.ts';
import { isObject } from '../../trace/values.ts';
import { callWithoutStep } from '../kit/tool-call.ts';
import { turnDown } from './decisions.ts';
import { inputOf, kindOf } from './items.ts';
import type { Item, Tool } from './types.ts';

const IN_PROGRESS = /^(in_progress|searching|interpreting|generating|calling)$/;
const RESULT = /_(output|result)$/;

/** A result may arrive in any later step, even of another invocation. */
export const providerCallsIn: (session: Session) => ProviderCalls = perSession(
  'openai-provider-calls',
  (session) => new ProviderCalls(session),
);

/** Records the calls of one run that the framework does not carry out by a tool of the app's. */
export class ProviderCalls {
  readonly #session: Session;
  /** The calls that wait for an approval or a result, by id. */
  readonly #open = new Map<string, CallRecorder>();
  readonly #approved = new Set<CallRecorder>();
  readonly #answered = new Set<string>();

  constructor(session: Session) {
    this.#session = session;
  }

  /**
   * Reads the results and the answers to approvals that a request carries. `waiting` are the requests for approval that
   * a saved state holds. Returns the requests that it approves.
   */
  readInput(input: Item[], activation: Activation, waiting: Item[]): Item[] {
    const approved: Item[] = [];
    // An answer that the model has replied to since is history.
    const replied = input.findLastIndex((item) => item.role === 'assistant' || kindOf(item) === 'mcp_call');
    for (const [index, item] of input.entries()) {
      if (item.type === 'tool_search_output' && index > replied) this.#takeResult(item, activation);
      const { approval_request_id: id, approve } = item.providerData ?? {};
      if (kindOf(item) !== 'mcp_approval_response' || !id) continue;
      const open = this.#open.get(id);
      const request = [...waiting, ...input].find(
        (other) => kindOf(other) === 'mcp_approval_request' && idOf(other) === id,
      );
      if (!request || (!open && (index < replied || this.#answered.has(id)))) continue;
      const name = nameAtProvider(request, []);
      if (approve) {
        if (!this.#session.answersInProcess) this.#refuseStub(name);
        if (open) this.#approved.add(open);
        approved.push(request);
        continue;
      }
      this.#answered.add(id);
      this.#open.delete(id);
      turnDown(open ?? callWithoutStep(this.#session, activation, id, name, inputOf(request)).requestApproval());
    }
    return approved;
  }

  /** Reads an item of a reply. One of a kind that we do not know may be a call, so questions about it throw. */
  readOutput(item: Item, step: StepRecorder, tools: Tool[]): void {
    const kind = kindOf(item);
    const { recorder } = this.#session;
    const { error, tools: listed = [], approval_request_id: requestId } = item.providerData ?? {};
    if (kind === 'mcp_list_tools') {
      if (error) step.noteError(errorText(error));
      recorder.declare(
        step.activation.agent,
        listed.map(({ name }) => name),
      );
      return;
    }
    if (RESULT.test(kind) && (this.#takeResult(item, step.activation) || item.type !== 'unknown')) return;

    const name = nameAtProvider(item, tools);
    const known =
      this.#open.get(requestId ?? idOf(item)) ??
      (kind === 'mcp_call' ? [...this.#approved].find(({ span }) => span.name === name) : undefined);
    const call = known ?? step.call(idOf(item), name, inputOf(item));
    recorder.declare(call.agent, [name]);
    this.#open.set(call.id, call);
    if (kind === 'mcp_approval_request' || (requestId && !known)) call.requestApproval();
    if (kind === 'mcp_approval_request') return;
    if (requestId) this.#answered.add(requestId);
    // These are the app's to run, and the framework ignores them.
    if (kind === 'custom_tool_call' || kind === 'local_shell_call') {
      this.#close(call);
      call.reject('not available', `Tool ${name} not found`);
      return;
    }
    if (!this.#session.replies) this.#refuseStub(name);
    if (call.span.status === 'pending') call.start();
    if (item.type === 'hosted_tool_call' || item.type === 'unknown') this.#end(call, item);
  }

  #takeResult(item: Item, activation: Activation): boolean {
    // A search that runs at the provider has no id in common with its result.
    const isSearch = (call: CallRecorder): boolean =>
      item.type === 'tool_search_output' && call.span.name === 'tool_search' && call.activation === activation;
    const call = this.#open.get(idOf(item)) ?? [...this.#open.values()].find(isSearch);
    if (call) this.#end(call, item);
    return call !== undefined;
  }

  #end(call: CallRecorder, item: Item): void {
    const { error, status = item.status ?? '', outputs, results } = item.providerData ?? {};
    const output = item.output ?? item.tools ?? outputs ?? results ?? undefined;
    if (!error && IN_PROGRESS.test(status) && output === undefined) return;
    this.#close(call);
    if (error || status === 'failed' || status === 'incomplete')
      call.fail(errorText(error ?? output ?? 'It failed at the provider'));
    else if (item.type === 'unknown') call.finishUnseen();
    else call.finish(output);
  }

  #close(call: CallRecorder): void {
    this.#open.delete(call.id);
    this.#approved.delete(call);
  }

  /** An MCP server's tools need not be listed, so a stub for one may show only now. */
  #refuseStub(name: string): void {
    if (this.#session.stubs.get(name))
      this.#session.refuse(
        `The stub tools.${printName(name)} cannot replace a tool that runs at the provider. Add a script, or remove the stub.`,
      );
  }
}

export function idOf(item: Item): string {
  return item.callId ?? item.providerData?.call_id ?? item.id ?? item.providerData?.id ?? '';
}

function errorText(error: unknown): string {
  return asText(isObject(error) ? (error.message ?? error) : error);
}

/** The API names a call after its kind, such as `web_search_call`, whatever the app calls the tool. */
function nameAtProvider(item: Item, tools: Tool[]): string {
  const kind = kindOf(item);
  const own = item.providerData?.name;
  if (own && (kind.startsWith('mcp_') || item.type === 'unknown')) return own;
  if (item.name && tools.some(({ name }) => name === item.name)) return item.name;
  const stem = kind.replace(/_call$/, '');
  const tool = tools.find(
    ({ type, name, providerData }) =>
      type !== 'function' && [type, name, providerData?.type].some((other) => other?.startsWith(stem)),
  );
  return tool?.name ?? item.name ?? stem;
}
