import type { Redaction } from '../trace/masking.ts';
import { brief, shorten } from '../trace/print.ts';
import type { BoxContent } from './boxes.ts';
import { maskedJson } from './masked-json.ts';
import type { Box, Json } from './model.ts';

const MAX_SUMMARY = 90;

/** The boxes of one run. Every value enters the page through here, masked, and is stored once. */
export class BoxList {
  readonly lanes: string[];
  readonly boxes: Box[] = [];
  readonly values: Json[] = [];
  readonly #indexes = new Map<unknown, number>();
  readonly #namesakes = new Map<string, number>();
  readonly #redact: Redaction;

  constructor(lanes: string[], redact: Redaction) {
    this.lanes = lanes;
    this.#redact = redact;
  }

  /** Without an agent, the box spans all lanes. */
  add(agent: string | undefined, row: number, { summary, note, values, ...content }: BoxContent): Box {
    if (agent !== undefined && !this.lanes.includes(agent)) this.lanes.push(agent);
    const name = [agent, content.title.replace('→', 'to')]
      .filter(Boolean)
      .join('.')
      .replace(/[\s:]+/g, '-');
    const count = (this.#namesakes.get(name) ?? 0) + 1;
    this.#namesakes.set(name, count);
    const box: Box = {
      ...content,
      id: count === 1 ? name : `${name}~${count}`,
      lane: agent === undefined ? -1 : this.lanes.indexOf(agent),
      row,
      summary: [note, this.#inShort(summary)].filter(Boolean).join(', '),
      values: Object.entries(values).flatMap(([label, value]): Box['values'] =>
        value === undefined ? [] : [[label, this.#store(value)]],
      ),
    };
    this.boxes.push(box);
    return box;
  }

  #inShort(value: unknown): string {
    if (value === undefined) return '';
    const json = this.#indexes.has(value) ? this.values[this.#store(value)] : maskedJson(value, this.#redact);
    return typeof json === 'string' ? shorten(json.replace(/\s+/g, ' '), MAX_SUMMARY) : brief(json, MAX_SUMMARY);
  }

  #store(value: unknown): number {
    const index = this.#indexes.get(value) ?? this.values.push(maskedJson(value, this.#redact)) - 1;
    this.#indexes.set(value, index);
    return index;
  }
}
