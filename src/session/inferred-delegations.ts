import { callsOf, hasRun } from '../trace/events.ts';
import { APPROVAL_BY_APP, possibleDelegation, RUN_BY_APP, UNSEEN_CALL } from '../trace/gap-causes.ts';
import { asText } from '../trace/print.ts';
import { valuesIn } from '../trace/redaction.ts';
import type { Activation, Branch, CallSpan } from '../trace/types.ts';
import { jsonIn } from '../trace/values.ts';
import type { Recorder } from './recorder.ts';

// Code without a driver runs its tools out of our sight, so an agent that such a tool starts is at first a neighbour of
// its caller. These functions move it under the call, where the call's input or result shows that it belongs there.

/** A call that the app ran by itself, and the branch of the agent that asked for it. */
interface WaitingCall {
  call: CallSpan;
  hasResult: boolean;
  agent: string;
  branch: Branch;
}

/** A branch, and those to which it passed control. */
type Chain = [Branch, ...Branch[]];

export function nestInferredDelegations(recorder: Recorder, work: Activation['work']): void {
  if (recorder.gaps.size === 0) return;
  const branches = work.filter((item) => item.kind === 'branch');
  for (const activation of branches.flatMap(({ activations }) => activations)) {
    for (const call of callsOf(activation)) nestInferredDelegations(recorder, call.branches);
    nestInferredDelegations(recorder, activation.work);
  }
  const callers = branches.length > 1 ? branches.flatMap((branch) => callersIn(recorder, branch)) : [];
  for (const chain of callers.length > 0 ? chainsOf(branches) : []) {
    const waiting = callers.filter((caller) => !chain.includes(caller.branch) && isDuring(chain, caller));
    const caller = provenCaller(chain, waiting);
    if (caller) {
      caller.call.branches.push(...chain);
      for (const branch of chain) work.splice(work.indexOf(branch), 1);
    } else if (waiting.length > 0) {
      const agents = [...new Set(waiting.map(({ agent }) => agent))].sort();
      recorder.noteGap(possibleDelegation(agents), chain[0].activations[0]);
    }
  }
}

/** A call without a result counts only in the last step, since the conversation has otherwise gone on without it. */
function callersIn(recorder: Recorder, branch: Branch): WaitingCall[] {
  const last = branch.activations.at(-1)?.work.findLast((item) => item.kind === 'step');
  return branch.activations.flatMap((activation) =>
    callsOf(activation)
      .map((call) => ({ call, hasResult: isAnsweredByApp(recorder, call), agent: activation.agent, branch }))
      .filter(
        ({ call, hasResult }) => hasResult || (recorder.hasGap(UNSEEN_CALL, call) && last?.requests.includes(call)),
      ),
  );
}

/** The app has sent a result for a tool that ran out of our sight, whether or not the test's `outcome` has read it. */
function isAnsweredByApp(recorder: Recorder, call: CallSpan): boolean {
  return (
    recorder.hasGap(RUN_BY_APP, call) || (recorder.hasGap(APPROVAL_BY_APP, call) && !call.isTraced && hasRun(call))
  );
}

function chainsOf(branches: Branch[]): Chain[] {
  const byActivation = new Map<number | undefined, Chain>();
  const chains: Chain[] = [];
  for (const branch of branches.filter(({ activations }) => activations.length > 0)) {
    const earlier = byActivation.get(branch.activations[0]?.arrivals[0]?.from);
    const chain: Chain = earlier ?? [branch];
    if (earlier) earlier.push(branch);
    else chains.push(chain);
    for (const { id } of branch.activations) byActivation.set(id, chain);
  }
  return chains;
}

function isDuring(chain: Chain, { call: { start, end }, hasResult }: WaitingCall): boolean {
  return start < chain[0].start && (!hasResult || chain.every((branch) => branch.end < end));
}

/** The call with the most evidence. Calls that have the same take one sub-agent each. */
function provenCaller(chain: Chain, waiting: WaitingCall[]): WaitingCall | undefined {
  const task = chain[0].activations[0]?.input;
  const answer = chain.at(-1)?.activations.at(-1)?.answer;
  const evidence = new Map(
    waiting.map((caller) => {
      const { input, output, error } = caller.call;
      return [caller, caller.hasResult ? heldIn(input, task) + heldIn(output ?? error?.message, answer) : 0];
    }),
  );
  const most = Math.max(0, ...evidence.values());
  const best = waiting.filter((caller) => most > 0 && evidence.get(caller) === most);
  // An answer that a sub-agent passes up is in its caller's result too.
  const innermost = best.filter(({ call }) => !best.some(({ branch }) => call.branches.includes(branch)));
  return innermost.find(({ call }) => call.branches.length === 0) ?? innermost[0];
}

/** The length of a task or an answer that a value holds, or 0. */
function heldIn(value: unknown, given: unknown): number {
  const whole = typeof given === 'string' ? (jsonIn(given) ?? given) : given;
  const text = asText(whole).trim();
  if (text === '') return 0;
  const texts = [asText(value), ...valuesIn(value, [], true)];
  return texts.some((other) => hasPhrase(other, text)) ? text.length : 0;
}

/** "order 7" is not in "order 70". */
function hasPhrase(text: string, phrase: string): boolean {
  const isInWord = (at: number): boolean => at > 0 && /^[\p{L}\p{N}]{2}$/u.test(text.slice(at - 1, at + 1));
  for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1))
    if (!isInWord(at) && !isInWord(at + phrase.length)) return true;
  return false;
}
