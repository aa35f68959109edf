import { scopeForTool } from '../../session/lost-context.ts';
import { scopes } from '../../session/scope.ts';
import { runsInProgress } from '../../session/session.ts';
import { NON_EMPTY } from '../../support/check.ts';
import { APPROVAL_BY_APP } from '../../trace/gap-causes.ts';
import { asText, brief } from '../../trace/print.ts';
import { conversationsIn } from './conversations.ts';
import { clientCallsIn } from './sdk/client-calls.ts';
import { recordOutcome, runByHand, runTool } from './tool-call.ts';

/** Runs a function that the test has given to `traceTool`, as the call that a model asked for or else as a call by code. */
export function runTracedTool(nameOf: () => string, args: unknown[], body: () => unknown): unknown {
  if (!scopes.getStore() && runsInProgress.size === 0) return body();
  const name = nameOf();
  const scope = scopeForTool(name);
  // A framework's tool of the same name has taken the stub already.
  if (!scope || scope.call?.span.name === name) return body();
  const { session } = scope;
  if (!NON_EMPTY.accepts(name)) session.refuse(`traceTool(): the function for the name returned ${brief(name)}.`);
  const leftToApp = clientCallsIn(session).items.map(({ call }) => call);
  const call =
    conversationsIn(session).claim(name, (calls) => bestFit(calls, args, ({ json }) => json)) ??
    bestFit(
      leftToApp.filter(({ span }) => span.name === name && span.status === 'pending'),
      args,
      ({ span }) => asText(span.input),
    );
  if (!call) return runByHand(scope, name, args.length > 1 ? args : args[0], body, false);
  session.recorder.closeGaps('tool use', call.span);
  session.recorder.noteGap(APPROVAL_BY_APP, call.span);
  return recordOutcome(call, () => runTool(call, call.span.input, session.context, body));
}

/** An app passes a model's input on in any shape, so this is the first call whose words are nearest to the arguments'. */
function bestFit<Call>(calls: Call[], args: unknown[], jsonOf: (call: Call) => string): Call | undefined {
  if (calls.length < 2) return calls[0];
  const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{N}]+|[^\s\p{L}\p{N}"\\{}[\]:,]/gu) ?? [];
  const given = new Set(wordsIn(asText(args)));
  const distanceOf = (call: Call): number => {
    const words = new Set(wordsIn(jsonOf(call)));
    return words.size - 2 * [...words].filter((word) => given.has(word)).length;
  };
  return calls.toSorted((a, b) => distanceOf(a) - distanceOf(b))[0];
}
