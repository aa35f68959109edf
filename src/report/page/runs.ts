import type { Report, RunSummary, TestSummary } from '../model.ts';
import { counted, el } from './dom.ts';
import { timelineView } from './timeline.ts';

export interface RunsView {
  element: HTMLElement;
  search: HTMLInputElement;
  show(test: number, run: number): void;
}

export function runsView({ tests }: Report): RunsView {
  const entries = tests.map((test, index) => {
    const runs = test.runs.map((run, position) => ({
      link: linkTo(run, `#runs/${index}/${position}`),
      words: [
        test.file,
        test.name,
        ...test.failures,
        test.failures.length > 0 ? 'failed' : 'passed',
        run.team,
        run.status,
        run.prompt,
        run.words,
      ]
        .join(' ')
        .toLowerCase(),
    }));
    const heading = el(
      'div',
      { class: 'test' },
      markOf(test),
      el('b', {}, test.name),
      el('small', { class: 'place' }, test.file),
    );
    return { runs, item: el('li', {}, heading, ...runs.map(({ link }) => link)) };
  });

  const found = el('p', { class: 'quiet', role: 'status' });
  const filter = (): void => {
    const terms = search.value.toLowerCase().split(/\s+/);
    let count = 0;
    for (const { runs, item } of entries) {
      for (const { link, words } of runs) link.hidden = !terms.every((term) => words.includes(term));
      const shown = runs.filter(({ link }) => !link.hidden).length;
      item.hidden = shown === 0;
      count += shown;
    }
    found.textContent = counted(count, 'run');
  };
  const search = el('input', {
    type: 'search',
    placeholder: 'Search tests, agents, tools…  ( / )',
    'aria-label': 'Search runs',
    oninput: filter,
  });
  filter();

  const main = el('section', { class: 'run', tabindex: -1, 'aria-label': 'The chosen run' });
  const list = el('ul', {}, ...entries.map(({ item }) => item));
  for (const element of [search, list] as HTMLElement[])
    element.addEventListener('keydown', (event) => moveAlong(list, event));
  // From the list, the run is otherwise as many tab stops away as there are runs.
  list.addEventListener('click', (event) => event.detail === 0 && setTimeout(() => main.focus()));
  let current: HTMLElement | undefined;
  return {
    element: el('div', { class: 'runs' }, el('nav', { 'aria-label': 'Runs' }, search, found, list), main),
    search,
    show(index, position) {
      const [test, link] = [tests[index], entries[index]?.runs[position]?.link];
      const run = test?.runs[position];
      current?.removeAttribute('aria-current');
      current = link;
      link?.setAttribute('aria-current', 'true');
      link?.scrollIntoView({ block: 'nearest' });
      main.replaceChildren(
        ...(test && run ? partsOf(test, run) : [el('p', { class: 'quiet' }, 'There is no run to show.')]),
      );
    },
  };
}

function moveAlong(list: HTMLElement, event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const links = [...list.querySelectorAll<HTMLAnchorElement>('a:not([hidden])')];
  const next = links[links.indexOf(event.target as HTMLAnchorElement) + step];
  if (!next) return;
  location.replace(next.hash);
  next.focus();
}

function markOf({ failures }: TestSummary): HTMLElement {
  const hasFailed = failures.length > 0;
  return el(
    'span',
    { class: hasFailed ? 'bad' : 'good', role: 'img', 'aria-label': hasFailed ? 'failed' : 'passed' },
    hasFailed ? '✕' : '✓',
  );
}

function statusOf({ status }: RunSummary): HTMLElement {
  return el('span', { class: `status ${status === 'completed' ? '' : 'bad'}` }, status);
}

function linkTo(run: RunSummary, href: string): HTMLElement {
  return el('a', { href }, el('span', {}, run.prompt || run.team), run.status !== 'completed' && statusOf(run));
}

function partsOf(test: TestSummary, run: RunSummary): HTMLElement[] {
  return [
    el('h2', {}, markOf(test), ' ', test.name, el('small', {}, test.file)),
    ...test.failures.map((text) => el('pre', { class: 'failure' }, text)),
    el(
      'p',
      { class: 'about' },
      statusOf(run),
      el('b', {}, run.team),
      el('q', {}, run.prompt),
      el('span', { class: 'quiet' }, run.facts),
    ),
    timelineView(JSON.parse(run.detail)),
  ];
}
