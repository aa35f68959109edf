import { RUN_OPTIONS, type RunOptions, TIMEOUT } from '../run/options.ts';
import { parseScript } from '../script/entries.ts';
import { Stubs } from '../script/stubs.ts';
import {
  ANYTHING,
  BOOLEAN,
  check,
  checkOptions,
  FUNCTION,
  nearKey,
  OBJECT,
  type Rules,
  rule,
  STRING,
} from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { brief, printNames } from '../trace/print.ts';
import type { AdapterOptions, InputTransformer, OutputTransformer } from './types.ts';

const TRANSFORMER = rule(
  'a function or its name in `transformers`',
  (value) => FUNCTION.accepts(value) || STRING.accepts(value),
);
const ADAPTER_OPTIONS: Rules = {
  name: STRING,
  captureTraces: BOOLEAN,
  captureMessages: BOOLEAN,
  executionTimeout: TIMEOUT,
  inputTransformer: TRANSFORMER,
  outputTransformer: TRANSFORMER,
  transformers: OBJECT,
  provider: ANYTHING,
  ...RUN_OPTIONS,
};
/** What ArtemisKit gives every adapter. `model` is one edit from our `mode`. */
const ARTEMIS_KEYS = ['apiKey', 'baseUrl', 'defaultModel', 'maxRetries', 'model'];

/** Where a config may come from ArtemisKit, keys that we do not know are its own, unless they look like ours misspelt. */
export function checkAdapterOptions(options: AdapterOptions, owner: string, isArtemisConfig: boolean): void {
  check(options, OBJECT, `${owner}: the options`);
  const isForeign = (key: string): boolean =>
    ARTEMIS_KEYS.includes(key) || (isArtemisConfig && nearKey(key, Object.keys(ADAPTER_OPTIONS)) === undefined);
  checkOptions(Object.fromEntries(Object.entries(options).filter(([key]) => !isForeign(key))), ADAPTER_OPTIONS, owner);
  if (options.script !== undefined) parseScript(options.script);
  new Stubs(options.tools);
}

export function runOptionsIn(options: AdapterOptions): RunOptions {
  const runOptions = Object.entries(options).filter(([key]) => Object.hasOwn(RUN_OPTIONS, key));
  return { ...Object.fromEntries(runOptions), timeout: options.executionTimeout ?? options.timeout };
}

export type Transformers = { input?: InputTransformer; output?: OutputTransformer };

/** A string is only ever a name. It is never evaluated. */
export function transformersIn(options: AdapterOptions, owner: string): Transformers {
  const { transformers = {} } = options;
  const [input, output] = (['inputTransformer', 'outputTransformer'] as const).map((key) => {
    const given = options[key];
    if (typeof given !== 'string') return given;
    if (!Object.hasOwn(transformers, given))
      throw new UsageError(
        `${owner}: \`${key}\` is ${brief(given)}, which is not a name in \`transformers\` (it has: ` +
          `${printNames(Object.keys(transformers))}). Pass a function, or add one by that name. A string is never run as code.`,
      );
    check(transformers[given], FUNCTION, `${owner}: transformers.${given}`);
    return transformers[given];
  });
  return { input, output } as Transformers;
}
