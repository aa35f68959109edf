// `generateObject` and `streamObject` check a reply against their schema after the model call, and tell no listener.
// Where the app catches their error, only the error itself shows that the reply was of no use.
import { scopes } from '../../session/scope.ts';
import { asText } from '../../trace/print.ts';
import { type Fields, isObject, jsonIn } from '../../trace/values.ts';
import { objectStepsIn } from '../kit/raw-requests.ts';

type Repair = (failure: { text: string; error: unknown }) => unknown;

/** Sees each `NoObjectGeneratedError` of one build of the SDK, as its constructor sets the reply's text. */
export function watchOutputErrors({ NoObjectGeneratedError: errorClass }: Fields): void {
  if (typeof errorClass !== 'function') return;
  Reflect.defineProperty(errorClass.prototype, 'text', {
    configurable: true,
    set(this: Error, value: string | undefined): void {
      Reflect.defineProperty(this, 'text', { value, configurable: true, enumerable: true, writable: true });
      noteOutputError(value ?? '', this.cause ?? this);
    },
  });
}

/** A value for ai 7's option `repairText`, which shows the same errors in any copy of the SDK. `null` repairs nothing. */
export function watchingRepair(appRepair: Repair | undefined): Repair {
  return (failure) => {
    noteOutputError(failure.text, failure.error);
    return appRepair ? appRepair(failure) : null;
  };
}

/** Records the error on the latest call for an object that got this text, as its answer or through a tool. */
function noteOutputError(text: string, error: unknown): void {
  const session = scopes.getStore()?.session;
  const json = jsonIn(text);
  const step = (session ? objectStepsIn(session) : []).findLast(({ span }) =>
    'output' in span ? asText(span.output) === (isObject(json) ? asText(json) : text) : span.text === text,
  );
  step?.noteOutputError(error);
}
