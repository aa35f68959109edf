import type { Report } from '../model.ts';
import { coverageView } from './coverage.ts';
import { counted, el } from './dom.ts';
import { type RunsView, runsView } from './runs.ts';

const report: Report = JSON.parse(document.getElementById('report')?.textContent ?? '');
const failed = report.tests.filter(({ failures }) => failures.length > 0).length;
const runCount = report.tests.reduce((sum, { runs }) => sum + runs.length, 0);

const tabs = { coverage: el('a', { href: '#coverage' }, 'Coverage'), runs: el('a', { href: '#runs' }, 'Runs') };
const main = el('main');
let coverage: HTMLElement | undefined;
let runs: RunsView | undefined;

/** The address is `#coverage` or `#runs/<test>/<run>`, so that the back button and links work. */
function route(): void {
  const [name, test = '0', run = '0'] = location.hash.slice(1).split('/');
  const isRuns = name === 'runs';
  if (isRuns) runs ??= runsView(report);
  else coverage ??= coverageView(report);
  const view = isRuns ? runs?.element : coverage;
  if (view && view !== main.firstChild) main.replaceChildren(view);
  if (isRuns) runs?.show(Number(test), Number(run));
  tabs.runs.ariaCurrent = isRuns ? 'page' : null;
  tabs.coverage.ariaCurrent = isRuns ? null : 'page';
}

document.body.append(
  el(
    'header',
    { class: 'top' },
    el('h1', {}, 'Agent report'),
    el('nav', { 'aria-label': 'Views' }, tabs.coverage, tabs.runs),
    el(
      'p',
      {},
      failed > 0 && el('a', { class: 'bad', href: '#runs' }, `${counted(failed, 'test')} failed`),
      `${counted(runCount, 'run')} in ${counted(report.tests.length, 'test')}`,
    ),
  ),
  main,
);
addEventListener('hashchange', route);
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === runs?.search) return;
  event.preventDefault();
  if (!location.hash.startsWith('#runs')) location.hash = 'runs';
  route();
  runs?.search.focus();
});
route();
