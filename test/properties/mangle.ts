import fc from 'fast-check';

/** The words of a slip in our code, where a message should have said what is wrong with the file. */
export const CRASH =
  /Cannot (read|set) propert|Cannot (convert|destructure|use 'in')|is not (a function|iterable|defined)|Maximum call stack|Invalid (array|string) length|\[object Object\]/;

/** Stands for lists nested too deeply for a recursive reader, and so for the writer here too. */
const DEEP = 'deeply-nested';
const STRANGERS = [null, true, false, 0, -1, 2, 0.5, 1e308, '', ' ', 'text', '語\n', [], [null], [[]], {}, DEEP];
const KEYS = ['__proto__', 'constructor', 'toString', 'length', '$', '', 'extra'];

function placesIn(holder) {
  return Object.entries(holder).flatMap(([key, value]) => [
    [holder, key],
    ...(value && typeof value === 'object' ? placesIn(value) : []),
  ]);
}

const define = (holder, key, value) =>
  Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });

/**
 * Ways to damage a file, as { kind, at, ... }. `mangle(text, damage)` gives the damaged bytes. `parse` and `print`
 * convert the format, `strangers` are more values to put in it, and `marks` are texts that mean something in it.
 */
export function mangling({ parse, print, strangers = [], marks }) {
  const onLines =
    (change) =>
    (text, { at, span }) => {
      const lines = text.split('\n');
      change(lines, at % lines.length, span);
      return lines.join('\n');
    };
  const onValue = (change) => (text, damage) => {
    const top = { root: parse(text) };
    const places = placesIn(top);
    const [holder, key] = places[damage.at % places.length];
    const [other, otherKey] = places[damage.from % places.length];
    change(holder, key, { ...damage, copy: structuredClone(other[otherKey]) });
    return print(top.root ?? null).replace(new RegExp(`"?${DEEP}"?`), '['.repeat(5000) + ']'.repeat(5000));
  };
  const remove = (holder, key) => (Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key]);
  const splice = (text, at, length, put) =>
    text.slice(0, at % text.length) + put + text.slice((at % text.length) + length);

  const { value, key, mark, byte, from, span } = {
    value: fc.constantFrom(...STRANGERS, ...strangers),
    key: fc.constantFrom(...KEYS),
    mark: fc.constantFrom(...marks),
    byte: fc.nat(255),
    from: fc.nat(99_999),
    span: fc.integer({ min: 1, max: 4 }),
  };
  const kinds = {
    truncated: [1, {}, (text, { at }) => Buffer.from(text).subarray(0, at % Buffer.byteLength(text))],
    'a byte changed': [
      3,
      { byte },
      (text, damage) => {
        const bytes = Buffer.from(text);
        bytes[damage.at % bytes.length] = damage.byte;
        return bytes;
      },
    ],
    'characters dropped': [1, { span }, (text, damage) => splice(text, damage.at, damage.span, '')],
    'a mark added': [2, { mark }, (text, damage) => splice(text, damage.at, 0, damage.mark)],
    'lines dropped': [2, { span }, onLines((lines, at, count) => lines.splice(at, count))],
    'lines repeated': [1, { span }, onLines((lines, at, count) => lines.splice(at, 0, ...lines.slice(at, at + count)))],
    'a line moved': [1, { span }, onLines((lines, at, by) => lines.splice(at + by, 0, ...lines.splice(at, 1)))],
    'a value replaced': [8, { value }, onValue((holder, at, damage) => define(holder, at, damage.value))],
    'a value copied': [2, { from }, onValue((holder, at, { copy }) => define(holder, at, copy))],
    'a value removed': [2, {}, onValue(remove)],
    'a key renamed': [
      1,
      { key },
      onValue((holder, at, damage) => {
        if (!Array.isArray(holder)) define(holder, damage.key, holder[at]);
        remove(holder, at);
      }),
    ],
  };
  return {
    damages: fc.noBias(
      fc.oneof(
        ...Object.entries(kinds).map(([kind, [weight, fields]]) => ({
          weight,
          arbitrary: fc.record({ kind: fc.constant(kind), at: from, ...fields }),
        })),
      ),
    ),
    mangle: (text, damage) => Buffer.from(kinds[damage.kind][2](text, { from: 0, ...damage })),
  };
}

/** The data of a file, or `undefined` if it has none. */
export function dataIn(bytes, parse) {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    return undefined;
  }
}

/** For a failure's message: the lines of `bytes` from the first that differs. */
export function changeIn(text, bytes) {
  const [before, after] = [text.split('\n'), String(bytes).split('\n')];
  const at = Math.max(
    after.findIndex((line, index) => line !== before[index]),
    0,
  );
  const shown = after.slice(Math.max(at - 2, 0), at + 3).map((line) => line.slice(0, 120));
  return `Line ${at + 1} was ${before[at]}\n${shown.join('\n')}\n`;
}
