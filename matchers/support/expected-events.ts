import { ANYTHING, check, checkOptions, nearKey, type Rules, rule, unknownKey } from '../../src/support/check.ts';
import { UsageError } from '../../src/support/usage-error.ts';
import type { TraceEvent } from '../../src/trace/events.ts';
import { brief } from '../../src/trace/print.ts';
import { append, type Fields, isPlainObject } from '../../src/trace/values.ts';
import { agentFilter, DELEGATION_FILTER, delegationFilter, HANDOFF_FILTER, handoffFilter } from './agent-filters.ts';
import { isAsymmetric, isSchema } from './compare.ts';
import type { Filter } from './filter.ts';
import type { Subject } from './subject.ts';
import { TOOL_FILTER, toolFilter } from './tool-filter.ts';

type Kind = TraceEvent['kind'];

/** One entry of a trajectory. */
export interface ExpectedEvent {
  kind: Kind;
  given: Fields;
  filter: Filter<TraceEvent>;
  /** Indexes into `events.all`. */
  candidates: readonly number[];
}

const KINDS: Record<Kind, { rules: Rules; filter(subject: Subject, name: unknown, options: Fields): object }> = {
  agent: { rules: { agent: ANYTHING }, filter: agentFilter },
  tool: { rules: { tool: ANYTHING, ...TOOL_FILTER }, filter: toolFilter },
  handoff: { rules: { handoff: ANYTHING, ...HANDOFF_FILTER }, filter: handoffFilter },
  delegate: { rules: { delegate: ANYTHING, ...DELEGATION_FILTER }, filter: delegationFilter },
};
const KIND_NAMES = Object.keys(KINDS) as Kind[];
const EVENT = rule('{ agent }, { tool }, { handoff } or { delegate }', isPlainObject);

/** Reads the entries of a trajectory. It finds candidates by index, so that long lists of literal inputs stay linear. */
export class EventReader {
  readonly #subject: Subject;
  readonly #byKind = new Map<Kind, number[]>();
  /** By the path of a field within tool inputs, then by the primitive that stands there. */
  readonly #byInput = new Map<string, Map<unknown, number[]>>();

  constructor(subject: Subject) {
    this.#subject = subject;
    for (const [index, { kind }] of subject.events.all.entries()) append(this.#byKind, kind, index);
  }

  read(entry: unknown, label: string): ExpectedEvent {
    check(entry, EVENT, label);
    const given = entry as Fields;
    const kind = kindOf(given, label);
    checkOptions(given, KINDS[kind].rules, label, 'field');
    const filter = KINDS[kind].filter(this.#subject, given[kind], given) as Filter<TraceEvent>;
    let candidates = this.#byKind.get(kind) ?? [];
    if (kind === 'tool' && 'input' in given && this.#subject.comparer.isLiteral) {
      for (const [path, value] of literalsIn(given.input, [])) {
        const holders = this.#callsWith(path, value);
        if (holders.length < candidates.length) candidates = holders;
      }
    }
    return { kind, given, filter, candidates };
  }

  #callsWith(path: string[], value: unknown): number[] {
    const key = JSON.stringify(path);
    let index = this.#byInput.get(key);
    if (!index) {
      index = new Map();
      this.#byInput.set(key, index);
      for (const at of this.#byKind.get('tool') ?? []) {
        const { call } = this.#subject.events.all[at] as Extract<TraceEvent, { kind: 'tool' }>;
        const found = path.reduce<unknown>((holder, field) => (holder as Fields | undefined)?.[field], call.input);
        append(index, 'input' in call ? found : UNREPORTED, at);
      }
    }
    const unreported = index.get(UNREPORTED);
    const holders = index.get(value) ?? [];
    return unreported ? [...holders, ...unreported].sort((a, b) => a - b) : holders;
  }
}

const UNREPORTED = Symbol('unreported');
const MAX_INDEXED_DEPTH = 4;

function* literalsIn(value: unknown, path: string[]): Generator<[string[], unknown]> {
  if (['string', 'number', 'boolean'].includes(typeof value)) yield [path, value];
  const isContainer = Array.isArray(value) || (isPlainObject(value) && !isAsymmetric(value) && !isSchema(value));
  if (!isContainer || path.length === MAX_INDEXED_DEPTH) return;
  for (const [key, item] of Object.entries(value)) yield* literalsIn(item, [...path, key]);
}

function kindOf(entry: Fields, label: string): Kind {
  const [kind, other] = KIND_NAMES.filter((name) => name in entry);
  if (other) {
    const advice =
      kind === 'agent' ? `Say who with \`${other === 'tool' ? 'by' : 'from'}\`` : 'Give each its own entry';
    throw new UsageError(`${label} has both \`${kind}\` and \`${other}\`. ${advice}.`);
  }
  if (kind) return kind;
  const typo = Object.keys(entry).find((key) => nearKey(key, KIND_NAMES));
  throw typo
    ? unknownKey(typo, KIND_NAMES, label, 'field')
    : new UsageError(`${label} must be ${EVENT.expected}, but it is ${brief(entry)}.`);
}
