import type { RunSummary, TestStatus } from '../model.ts';
import { el } from './dom.ts';

const LOOKS: Record<TestStatus, [sign: string, colour: string]> = {
  failed: ['✕', 'bad'],
  'timed out': ['✕', 'bad'],
  flaky: ['↻', 'warn'],
  passed: ['✓', 'good'],
  skipped: ['–', 'quiet'],
};

export function signOf(status: TestStatus): HTMLElement {
  const [sign, colour] = LOOKS[status];
  return el('span', { class: colour, role: 'img', 'aria-label': status }, sign);
}

export function badge(label: string, colour: string): HTMLElement {
  return el('span', { class: `status ${colour}` }, label);
}

export function testBadge(status: TestStatus): HTMLElement {
  return badge(status, LOOKS[status][1]);
}

export function runBadge({ status }: RunSummary): HTMLElement {
  return badge(status, status === 'completed' ? 'good' : status === 'interrupted' ? 'warn' : 'bad');
}
