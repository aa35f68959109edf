import { type Fields, isObject, setField } from '../../trace/values.ts';
import { listAt } from './format.ts';

/** One step of a JSON path: `.name`, `['name']` or `[0]`. */
const PATH_STEP = /\.([^.[]+)|\[['"](.*?)['"]\]|\[(\d+)\]/g;

/** Vertex may stream a call as a part with its name, and then parts with `partialArgs`. Gives each call as one part. */
export function withPartialArgs(parts: Fields[]): Fields[] {
  const whole: Fields[] = [];
  let open: { args: Fields; id?: unknown; name?: unknown } | undefined;
  for (const part of parts) {
    const { functionCall: call } = part;
    if (!isObject(call) || !(open || call.willContinue || call.partialArgs)) {
      whole.push(part);
      continue;
    }
    const isContinued = open && (!call.name || (call.name === open.name && call.partialArgs && call.id === open.id));
    if (!open || !isContinued) {
      open = { ...call, args: structuredClone(isObject(call.args) ? call.args : {}) };
      whole.push({ functionCall: open });
    }
    const pieces = listAt(call, 'partialArgs');
    for (const piece of pieces) addPiece(open.args, piece);
    if (call.name && !call.willContinue && !pieces.some(({ willContinue }) => willContinue)) open = undefined;
    else if (!call.willContinue && pieces.length === 0) open = undefined;
  }
  return whole;
}

function addPiece(args: Fields, { jsonPath, stringValue, numberValue, boolValue }: Fields): void {
  const steps = [...String(jsonPath).matchAll(PATH_STEP)];
  let holder = args;
  for (const [position, [, name, quoted, index = '']] of steps.entries()) {
    const key = name ?? quoted ?? index;
    const earlier = Object.hasOwn(holder, key) ? holder[key] : undefined;
    const next = steps[position + 1];
    if (next && !isObject(earlier)) setField(holder, key, next[3] ? [] : {});
    if (next) holder = holder[key] as Fields;
    else if (typeof stringValue === 'string') setField(holder, key, `${earlier ?? ''}${stringValue}`);
    else setField(holder, key, numberValue ?? boolValue ?? null);
  }
}
