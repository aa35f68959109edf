// `generateObject` and `streamObject` check a reply against their schema after the model call, and tell no listener.
// Where the app catches their error, only the error itself shows that the reply was of no use.
import type { Fields } from '../../trace/values.ts';
import { noteOutputError } from '../kit/output-errors.ts';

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
