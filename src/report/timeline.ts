import { isDeepStrictEqual } from 'node:util';
import { answerOf, eventsOf, withGuardrails } from '../trace/events.ts';
import { mask, type Redaction } from '../trace/masking.ts';
import { overlapping } from '../trace/order.ts';
import { print, shorten } from '../trace/print.ts';
import type { Activation, Branch, CallSpan, Pause, Span, StepSpan, Trace, Transfer } from '../trace/types.ts';
import { jsonIn } from '../trace/values.ts';
import type { Box, RunDetail } from './model.ts';

const MAX_TEXT = 20_000;

/** A run as boxes in lanes. Rows follow the run's structure rather than its clock, since scripted steps take no time. */
export function timelineOf(trace: Trace, redact: Redaction): RunDetail {
  const timeline = new Timeline(trace, redact);
  const end = timeline.together(trace.branches, 0, (branch, row) => timeline.branch(branch, row));
  (trace.pauses ?? []).reduce((row, pause) => timeline.pause(pause, row), end);
  const texts = trace.prompts.texts.map((text) => timeline.text(text));
  return { lanes: timeline.lanes, boxes: timeline.boxes, texts, messages: trace.prompts.messages };
}

export function durationOf(ms: number): string {
  return ms < 1000 ? `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** Each method that places something takes its first row, and returns the next free one. */
class Timeline {
  readonly lanes: string[];
  readonly boxes: Box[] = [];
  readonly #trace: Trace;
  readonly #redact: Redaction;

  constructor(trace: Trace, redact: Redaction) {
    this.#trace = trace;
    this.#redact = redact;
    this.lanes = [...new Set(eventsOf(trace).agents.map(({ activation }) => activation.agent))];
  }

  text(value: unknown): string {
    return typeof value === 'string' ? shorten(mask(value, this.#redact), MAX_TEXT) : print(value, this.#redact);
  }

  together<Item extends Span>(items: Item[], row: number, place: (item: Item, row: number) => number): number {
    return overlapping(items).reduce(
      (first, group) => group.reduce((next, item) => Math.max(next, place(item, first)), first),
      row,
    );
  }

  branch({ activations }: Branch, row: number): number {
    return activations.reduce((next, activation) => this.#activation(activation, next), row);
  }

  pause({ name, by, payload, approval }: Pause, row: number): number {
    if (!this.lanes.includes(by)) this.lanes.push(by);
    const box = { kind: 'agent' as const, title: `${name} paused`, summary: `approval ${approval}`, isBad: false };
    return this.#add(by, row, { ...box, facts: [['Approval', approval]] }, { Asked: payload });
  }

  #add(agent: string, row: number, box: Omit<Box, 'lane' | 'row' | 'texts'>, texts: Record<string, unknown>): number {
    const shown = Object.entries(texts).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, this.text(value)]],
    );
    this.boxes.push({
      ...box,
      summary: shorten(box.summary.replace(/\s+/g, ' '), 90),
      lane: this.lanes.indexOf(agent),
      row,
      texts: shown,
    });
    return row + 1;
  }

  #activation(activation: Activation, first: number): number {
    const { agent, work, status, input, answer, error } = activation;
    let row = this.together(work, first, (item, at) => {
      if (item.kind === 'branch') return this.branch(item, at);
      return item.kind === 'call' ? this.#guardedCall(agent, item, at) : this.#step(activation, item, at);
    });
    const last = work.findLast((item) => item.kind === 'step');
    const isTold =
      last &&
      (status === 'handed-off' ||
        (status === 'answered' && (last.text === answer || isDeepStrictEqual(jsonIn(last.text), answer))) ||
        (status === 'failed' && last.status === 'error'));
    if (!isTold) {
      const summary = this.text(error?.message ?? answer ?? '');
      const isBad = ['failed', 'step-limit', 'unfinished'].includes(status);
      const title = status === 'unknown' ? 'involved' : status.replace('-', ' ');
      row = this.#add(
        agent,
        row,
        { kind: 'agent', title, summary, isBad, facts: activation.untimed ? [] : timeOf(activation) },
        { Input: input, Output: answer, Error: error?.message },
      );
    }
    const byCode = eventsOf(this.#trace).handoffs.filter(({ source, via }) => source === activation && via === 'code');
    for (const to of new Set(byCode.map((handoff) => handoff.to)))
      this.#add(
        agent,
        row,
        { kind: 'handoff', title: `→\u00a0${to}`, summary: '', isBad: false, facts: [['Chosen by', 'code']] },
        {},
      );
    return byCode.length > 0 ? row + 1 : row;
  }

  #step(activation: Activation, step: StepSpan, row: number): number {
    const { agent, input, work } = activation;
    const text = step.text === activation.answer ? answerOf(activation) : step.text;
    const { tokens, errors, requests, instructions, lastMessage } = step;
    const asked = requests.map((request) => (request.kind === 'call' ? request.name : request.tool));
    const error = errors.map(({ message }) => message).join('\n') || undefined;
    const used: [string, string] = [
      'Tokens',
      tokens ? `${tokens.total} (${tokens.prompt} in, ${tokens.completion} out)` : 'not reported',
    ];
    const summary = this.text(
      text || (step.status === 'error' ? error : asked.length > 0 ? `asks for ${asked.join(', ')}` : step.status),
    );
    const title = `step ${work.filter((item) => item.kind === 'step').indexOf(step) + 1}`;
    const box = {
      kind: 'step' as const,
      title,
      summary,
      isBad: step.status !== 'ok' || errors.length > 0,
      facts: [...timeOf(step), used, ...settingsOf(step)],
      instructions,
      lastMessage,
    };
    const next = this.#add(agent, row, box, {
      Input: input || undefined,
      Output: text || undefined,
      'Asks for': asked.join('\n') || undefined,
      Error: error,
    });
    return requests.reduce(
      (last, request) =>
        Math.max(
          last,
          request.kind === 'call' ? this.#guardedCall(agent, request, next) : this.#transfer(agent, request, next),
        ),
      next,
    );
  }

  #guardedCall(agent: string, call: CallSpan, row: number): number {
    return this.together(withGuardrails(call), row, (item, at) =>
      item.kind === 'call' ? this.#call(agent, item, at) : this.branch(item, at),
    );
  }

  #call(agent: string, call: CallSpan, row: number): number {
    const { name, status, input, output, error, refusal, approval, payload } = call;
    const state = refusal ? `${status}: ${refusal}` : status;
    const outcome = status === 'ok' ? this.text(input ?? '') : state;
    const summary = approval ? `approval ${approval}, ${outcome}` : outcome;
    const box = {
      kind: 'call' as const,
      title: name,
      summary,
      isBad: status !== 'ok',
      facts: [['Status', state], ...(approval ? [['Approval', approval]] : []), ...timeOf(call)] as Box['facts'],
    };
    const next = this.#add(agent, row, box, { Input: input, Asked: payload, Output: output, Error: error?.message });
    return this.together(call.branches, next, (branch, at) => this.branch(branch, at));
  }

  #transfer(agent: string, { to, status, tool, error }: Transfer, row: number): number {
    const isBad = status !== 'taken';
    const facts: Box['facts'] = [
      ['Chosen by', 'the model'],
      ['Tool', tool],
      ['Status', status],
    ];
    return this.#add(
      agent,
      row,
      { kind: 'handoff', title: `→\u00a0${to}`, summary: isBad ? status : '', isBad, facts },
      { Error: error?.message },
    );
  }
}

function settingsOf({ model, tools = [], toolChoice }: StepSpan): Box['facts'] {
  const choice = typeof toolChoice === 'object' ? toolChoice.toolName : (toolChoice ?? '');
  return Object.entries({ Model: model ?? '', Tools: tools.join(', '), 'Tool choice': choice }).filter(
    ([, value]) => value !== '',
  );
}

function timeOf({ startMs, endMs }: Span): Box['facts'] {
  return [
    ['Started at', durationOf(startMs)],
    ['Took', durationOf(endMs - startMs)],
  ];
}
