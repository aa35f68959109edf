import type { HostedResult } from '../../http/formats/format.ts';
import { errorFor } from '../../script/failure.ts';
import type { AvailableCalls, Reply } from '../../script/types.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { messageOf } from '../../trace/capture.ts';
import { printName } from '../../trace/print.ts';
import { addTokens } from '../../trace/tokens.ts';
import type { Tokens } from '../../trace/types.ts';
import { stubFor } from './tool-call.ts';

type Call = Reply['calls'][number];

/** A call with a `result` ran at the provider. */
export type AnswerCall = Call & { result?: HostedResult };
export type AnswerPart = string | AnswerCall;

/** All that a scripted model says in one call. */
export interface Answer extends Pick<Reply, 'tokens' | 'isOutput'> {
  error?: Error;
  parts: AnswerPart[];
  callsApp: boolean;
}

/** A provider runs its own tools and goes on within the same model call, so an answer can take several turns. */
export async function scriptedAnswer(step: StepRecorder, available: AvailableCalls): Promise<Answer> {
  const parts: AnswerPart[] = [];
  let tokens: Tokens | undefined;
  for (;;) {
    const reply = await step.play(available);
    tokens = addTokens(tokens, reply.tokens);
    if (reply.text) parts.push(reply.text);
    const isHosted = (call: Call): boolean => available.hosted?.includes(call.name) === true;
    for (const call of reply.calls)
      parts.push(isHosted(call) ? { ...call, result: await hostedResult(step, call) } : call);
    const callsApp = !reply.calls.every(isHosted);
    const error = reply.error === undefined ? undefined : errorFor(reply.error);
    if (callsApp || reply.calls.length === 0) return { parts, callsApp, tokens, error, isOutput: reply.isOutput };
  }
}

/** What a tool at the provider gives under a script, which is its stub's result. */
export async function hostedResult(step: StepRecorder, { id, name, input }: Call): Promise<HostedResult> {
  const { session } = step.branch;
  const { agent } = step.activation;
  const stub = stubFor(session, name, agent, session.context, id);
  session.enforce(() => session.replies?.accepted(id));
  if (!stub)
    return session.refuse(
      `${printName(agent)}'s tool ${printName(name)} runs at the provider, which a script never reaches. ` +
        `Give it a result: tools: { ${printName(name)}: () => ... }.`,
    );
  try {
    return { output: await stub(input) };
  } catch (error) {
    return { output: undefined, error: messageOf(error) };
  }
}
