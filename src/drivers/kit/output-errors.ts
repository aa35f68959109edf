import { scopes } from '../../session/scope.ts';
import { perSession } from '../../session/session.ts';
import type { StepRecorder } from '../../session/step-recorder.ts';
import { asText } from '../../trace/print.ts';
import { jsonIn } from '../../trace/values.ts';

/** The steps whose reply a framework may parse after the model call, without saying which call it came from. */
export const parsedStepsIn = perSession('parsed-steps', (): StepRecorder[] => []);

/**
 * Records a parser's error on the latest of those steps that gave this text, as its answer or through a tool.
 * Returns whether there was one.
 */
export function noteOutputError(text: string, error: unknown): boolean {
  const session = scopes.getStore()?.session;
  const compact = asText(jsonIn(text) ?? text);
  const step = (session ? parsedStepsIn(session) : []).findLast(({ span }) =>
    'output' in span ? asText(span.output) === compact : span.text === text,
  );
  step?.noteOutputError(error);
  return step !== undefined;
}
