import type { CallRecorder } from '../../../session/call-recorder.ts';
import { perSession } from '../../../session/session.ts';
import type { StepRecorder } from '../../../session/step-recorder.ts';
import { agentKey } from '../../../trace/names.ts';
import { asText, printName } from '../../../trace/print.ts';

/** A provider's word on a tool that it runs: a call has a `name`, and its result may come apart from it. */
export interface HostedPart {
  id: string;
  name?: string;
  input?: unknown;
  /** The provider has not run it, and waits for the app. */
  isPending?: boolean;
  result?: { output: unknown; isError: boolean };
}

/** The calls without a result so far. After a paused turn it comes in a later step. */
const unansweredIn = perSession('langchain-hosted-calls', () => new Map<string, CallRecorder>());

/** Records the calls that the provider made within a step. `offered` are the names that the app gave its tools. */
export function recordHosted(step: StepRecorder, parts: HostedPart[], offered: string[]): void {
  const { session } = step.branch;
  const unanswered = unansweredIn(session);
  for (const { id, name, input, isPending, result } of parts) {
    const call = unanswered.get(id) ?? (name === undefined ? undefined : step.call(id, nameIn(offered, name), input));
    if (!call) continue;
    unanswered.set(id, call);
    if (isPending && !result) continue;
    if (call.span.status === 'pending') call.start();
    if (result) unanswered.delete(id);
    if (result?.isError) call.fail(asText(result.output ?? 'It failed at the provider'));
    else if (result) call.finish(result.output);
    // Only a hosted MCP server's tools are unknown until one has run.
    if (!session.replies && session.stubs.get(call.span.name))
      session.refuse(`The stub tools.${printName(call.span.name)} replaced nothing: that tool ran at the provider.`);
  }
}

/** A reply names a call after its kind, such as `web_search` for the tool `web_search_preview`. */
function nameIn(offered: string[], name: string): string {
  return offered.includes(name) ? name : (offered.find((tool) => agentKey(tool).startsWith(agentKey(name))) ?? name);
}
