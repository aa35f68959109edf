import { durationOf, type RunDetail } from '../model.ts';
import { el } from './dom.ts';
import type { BoxButton } from './timeline.ts';

/** A bar for each step and call on the run's clock. The slowest is the longest that did not just wait for others. */
export function timeChartOf({ lanes, boxes }: RunDetail, buttonOf: BoxButton): HTMLElement {
  const spans = boxes.flatMap((box) => (box.time ? { box, ...box.time, took: box.time.end - box.time.start } : []));
  if (spans.length === 0) return el('p', { class: 'quiet' }, 'Nothing in this run was timed.');
  const total = spans.reduce((last, { end }) => Math.max(last, end), 0) || 1;
  const [slowest] = spans.filter(({ isOwn, took }) => isOwn && took > 0).sort((a, b) => b.took - a.took);
  const chart = el('div', { class: 'spans lane' });
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const { box, start, took, isOwn } = span;
    chart.append(
      buttonOf(
        box,
        `span ${span === slowest ? 'slowest' : isOwn ? '' : 'waiting'}`,
        el('span', { class: box.isBad ? 'bad' : undefined }, el('bdi', {}, lanes[box.lane]), `: ${box.title}`),
        el('span', {}, el('i', { style: `margin-left: ${(start / total) * 100}%; width: ${(took / total) * 100}%` })),
        el('span', {}, span === slowest && 'slowest, ', durationOf(took)),
      ),
    );
  }
  return chart;
}
