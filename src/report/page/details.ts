import { promptOf } from '../../trace/prompts.ts';
import type { StepSpan } from '../../trace/types.ts';
import type { Box, RunDetail } from '../model.ts';
import { el, text } from './dom.ts';
import { valueView } from './value.ts';

/** All that is known of one box. */
export function detailsOf(box: Box, run: RunDetail): HTMLElement[] {
  const prompt = promptOf(run, { instructions: box.instructions, lastMessage: box.lastMessage } as StepSpan);
  return [
    text('h3', box.lane < 0 ? box.title : `${run.lanes[box.lane]}: ${box.title}`),
    el('dl', { class: 'facts' }, ...box.facts.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)])),
    ...box.values.map(([name, index]) => valueView(name, run.values[index] ?? null)),
    ...(prompt.length > 0 ? [el('h4', {}, 'Prompt')] : []),
    ...prompt.map(({ role, content }) => valueView(role, content)),
  ];
}
