import type { Box, RunDetail } from '../model.ts';
import { el, text } from './dom.ts';
import { valueView } from './value.ts';

/** All that is known of one box. */
export function detailsOf(box: Box, run: RunDetail): HTMLElement[] {
  const prompt = promptOf(box, run);
  return [
    text('h3', box.lane < 0 ? box.title : `${run.lanes[box.lane]}: ${box.title}`),
    el('dl', { class: 'facts' }, ...box.facts.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)])),
    ...box.values.map(([name, index]) => valueView(name, run.values[index] ?? null)),
    ...(prompt.length > 0 ? [el('h4', {}, 'Prompt')] : []),
    ...prompt.map((message) => valueView(message.role, run.texts[message.text] ?? '')),
  ];
}

function promptOf({ instructions, lastMessage }: Box, { messages }: RunDetail): { role: string; text: number }[] {
  const prompt = [];
  for (let message = messages[lastMessage ?? -1]; message; message = messages[message.previous ?? -1])
    prompt.push(message);
  if (instructions !== undefined) prompt.push({ role: 'system', text: instructions });
  return prompt.reverse();
}
