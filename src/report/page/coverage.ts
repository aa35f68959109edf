import { KINDS, labelOf, type Report, tally } from '../model.ts';
import { choose, counted, el } from './dom.ts';
import { graphOf, type Pick } from './graph.ts';

type Team = Report['teams'][number];

export function coverageView({ teams, tests }: Report): HTMLElement {
  const legend = el(
    'p',
    { class: 'legend' },
    el('span', { class: 'key handoff' }, 'handoff'),
    el('span', { class: 'key delegation' }, 'delegation'),
    el('span', { class: 'key untested' }, 'never exercised'),
  );
  const empty = el('p', { class: 'quiet' }, 'No test made a run.');
  const hasGap = (team: Team): boolean =>
    [...KINDS, 'delegations' as const].some((kind) => tally(team[kind]).percent < 100);
  const cards = teams.toSorted((a, b) => Number(hasGap(b)) - Number(hasGap(a))).map((team) => cardOf(team, tests));
  return el('div', { class: 'teams' }, teams.length > 0 ? legend : empty, ...cards);
}

function cardOf(team: Team, tests: Report['tests']): HTMLElement {
  const side = el('aside', { 'aria-live': 'polite' }, ...gapsOf(team));
  const pick: Pick = (title, item, target) => {
    choose(card, target);
    const links = item.tests.map((index) => {
      const test = tests[index];
      return el(
        'li',
        {},
        el('a', { href: `#runs/${index}/0`, class: test?.failures.length ? 'bad' : undefined }, test?.name),
        el('small', {}, test?.file),
      );
    });
    side.replaceChildren(
      el('h3', {}, title),
      el(
        'p',
        { class: links.length > 0 ? 'quiet' : 'bad' },
        links.length > 0 ? `Exercised by ${counted(links.length, 'test')}` : 'No test has exercised this.',
      ),
      el('ul', {}, ...links),
    );
  };
  const card: HTMLElement = el(
    'section',
    { class: 'card' },
    el(
      'header',
      {},
      el('h2', {}, team.name, el('small', {}, counted(team.runs, 'run'))),
      ...KINDS.map((kind) => meterOf(kind, tally(team[kind]))),
    ),
    el(
      'div',
      { class: 'split' },
      el(
        'div',
        {},
        el('div', { class: 'graph' }, graphOf(team, pick)),
        toolsOf(team, pick),
        ...team.hidden.map((text) => el('p', { class: 'note' }, text)),
      ),
      side,
    ),
  );
  return card;
}

function gapsOf({ agents, handoffs, delegations, tools }: Team): HTMLElement[] {
  const gaps = [...agents, ...handoffs, ...delegations, ...tools].filter(({ tests }) => tests.length === 0);
  return [
    el('h3', {}, gaps.length > 0 ? 'Never exercised' : 'No gaps in what is known'),
    el('ul', {}, ...gaps.map((gap) => el('li', { class: 'bad mono' }, labelOf(gap)))),
    el('p', { class: 'quiet' }, 'Choose an edge, an agent or a tool to see its tests.'),
  ];
}

function meterOf(kind: string, { covered, total, percent }: ReturnType<typeof tally>): HTMLElement {
  return el(
    'div',
    { class: `meter ${covered < total ? 'partial' : ''}` },
    el('span', {}, kind, el('b', {}, total === 0 ? 'none' : `${covered}/${total}`)),
    el('div', { class: 'bar' }, total > 0 && el('div', { style: `width: ${percent}%` })),
  );
}

function toolsOf({ agents, tools }: Team, pick: Pick): HTMLElement {
  const rows = agents.flatMap(({ name: agent }) => {
    const chips = tools
      .filter((tool) => tool.agent === agent)
      .map((tool) => {
        const onclick = (event: Event): void => pick(`${agent} calls ${tool.name}`, tool, event.currentTarget);
        const isUntested = tool.tests.length === 0;
        return el(
          'button',
          {
            class: `chip ${isUntested ? 'untested' : ''}`,
            'aria-pressed': 'false',
            title: isUntested && 'never exercised',
            onclick,
          },
          tool.name,
        );
      });
    return chips.length > 0 ? [el('dt', {}, agent), el('dd', {}, ...chips)] : [];
  });
  return el('dl', { class: 'tools' }, ...rows);
}
