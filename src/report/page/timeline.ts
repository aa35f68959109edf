import type { Box, RunDetail } from '../model.ts';
import { choose, el } from './dom.ts';

/** A lane for each agent, with time running down, and the chosen box's details beside it. */
export function timelineView(run: RunDetail): HTMLElement {
  if (run.boxes.length === 0) return el('p', { class: 'quiet' }, 'The run reported no agent.');
  const details = el('aside', { class: 'details', 'aria-live': 'polite', 'aria-label': 'Details', tabindex: 0 });
  const rows = run.boxes.reduce((most, { row }) => Math.max(most, row + 1), 0);
  const grid = el(
    'div',
    { class: 'timeline', style: `grid-template-columns: repeat(${run.lanes.length}, minmax(min-content, 1fr))` },
    ...run.lanes.flatMap((name, lane) => [
      el('div', { class: 'lane', style: `grid-area: 1 / ${lane + 1} / ${rows + 2}` }),
      el('h4', { style: `grid-area: 1 / ${lane + 1}` }, name),
    ]),
  );

  const cells = new Map<string, HTMLElement>();
  const boxes = run.boxes.toSorted((a, b) => a.row - b.row || a.lane - b.lane);
  const buttons = boxes.map((box) => {
    const area = `${box.row + 2} / ${box.lane + 1}`;
    const cell = cells.get(area) ?? grid.appendChild(el('div', { class: 'cell', style: `grid-area: ${area}` }));
    cells.set(area, cell);
    const onclick = (event: Event): void => {
      choose(grid, event.currentTarget);
      details.replaceChildren(...detailsOf(box, run));
    };
    const attributes = {
      class: `box ${box.kind} ${box.isBad ? 'failed' : ''}`,
      'aria-pressed': 'false',
      'aria-description': run.lanes[box.lane],
      onclick,
    };
    return cell.appendChild(
      el('button', attributes, el('b', {}, box.title), box.summary && el('span', {}, box.summary)),
    );
  });
  buttons[
    Math.max(
      boxes.findIndex(({ isBad }) => isBad),
      0,
    )
  ]?.click();
  return el('div', { class: 'split wide' }, el('div', { class: 'scroll' }, grid), details);
}

function detailsOf(box: Box, run: RunDetail): HTMLElement[] {
  const prompt = promptOf(box, run);
  return [
    el('h3', {}, `${run.lanes[box.lane]}: ${box.title}`),
    el('dl', { class: 'facts' }, ...box.facts.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)])),
    ...box.texts.flatMap(([name, text]) => [
      el('h4', {}, name),
      el('pre', { class: name === 'Error' ? 'failure' : undefined }, text),
    ]),
    ...(prompt.length > 0 ? [el('h4', {}, 'Prompt')] : []),
    ...prompt.map(({ role, text }) => el('pre', {}, el('small', {}, role), run.texts[text]?.trim())),
  ];
}

function promptOf({ instructions, lastMessage }: Box, { messages }: RunDetail): { role: string; text: number }[] {
  const prompt = [];
  for (let message = messages[lastMessage ?? -1]; message; message = messages[message.previous ?? -1])
    prompt.push(message);
  if (instructions !== undefined) prompt.push({ role: 'system', text: instructions });
  return prompt.reverse();
}
