import { memoized } from '../../src/support/memoized.ts';
import { eventsOf, type ToolEvent } from '../../src/trace/events.ts';
import { isBefore, type Place, placeIn } from '../../src/trace/order.ts';
import { print, printName } from '../../src/trace/print.ts';
import { allSentTo } from '../../src/trace/prompts.ts';
import type { Activation, Trace } from '../../src/trace/types.ts';
import { append } from '../../src/trace/values.ts';
import type { Explanation } from './define.ts';
import { isObserved, signatureOf } from './loops.ts';

/** A call or an answer. One without a key, or the first with its key, is progress. */
interface Work {
  place: Place;
  key: string | undefined;
}

interface Answer extends Work {
  activation: Activation;
  /** The answers of one series may repeat each other. */
  series: string;
  /** Continues "It ran 3 times". */
  how: string;
}

/** An answer as the end of a chain of repetitions. */
type Link = Answer & { previous?: Link; length: number };

const SAME_PROMPT = 'with the same prompt and answer';

/**
 * The answer that an agent gave most often to one prompt, each time after the last and with nothing new in between, if
 * that is more than `limit` times. Tool calls other than `calls` are ignored ones, which count as new.
 */
export function worstRepetition(trace: Trace, calls: ToolEvent[], limit: number): Explanation | undefined {
  const answers = [...answersIn(trace)];
  const series = new Map<string, Answer[]>();
  for (const answer of answers) append(series, answer.series, answer);
  const suspects = [...series.values()].filter(({ length }) => length > limit);
  if (suspects.length === 0) return undefined;

  const compared = new Set(calls.filter(isObserved));
  const work = eventsOf(trace).tools.map(
    (event): Work => ({ place: event.place, key: compared.has(event) ? signatureOf(event.by, event.call) : undefined }),
  );
  const progress = progressIn([...work, ...answers]);
  const worst = suspects.map((same) => longestChain(same, progress)).reduce((a, b) => (b.length > a.length ? b : a));
  if (worst.length <= limit) return undefined;
  const { activation, how } = worst[0] as Answer;
  return {
    text: `${printName(activation.agent)} ran ${worst.length} times ${how}.`,
    marks: worst.map((answer) => answer.activation),
  };
}

function progressIn(work: Work[]): Place[] {
  const firsts = new Map<string, Place>();
  const isNew = ({ key, place }: Work): boolean => {
    if (key === undefined) return true;
    if (!firsts.has(key)) firsts.set(key, place);
    return !isBefore(firsts.get(key) as Place, place);
  };
  return work.filter(isNew).map(({ place }) => place);
}

/** Parallel answers, such as votes, are no repetition of each other. */
function longestChain(answers: Answer[], progress: Place[]): Answer[] {
  const links: Link[] = [];
  for (const answer of answers) {
    const last = links.findLast(({ place }) => isBefore(place, answer.place));
    const isStuck = last && !progress.some((place) => isBefore(last.place, place) && isBefore(place, answer.place));
    links.push({ ...answer, previous: isStuck ? last : undefined, length: isStuck ? last.length + 1 : 1 });
  }
  const chain: Answer[] = [];
  let link: Link | undefined = links.reduce((a, b) => (b.length > a.length ? b : a));
  for (; link; link = link.previous) chain.push(link);
  return chain.reverse();
}

/** What the agents of a run answered: each reply of a model that asked for nothing, or else the agent's own answer. */
function* answersIn(trace: Trace): Generator<Answer> {
  const { agents } = eventsOf(trace);
  const names = new Map(agents.map(({ activation }) => [activation.id, activation.agent]));
  let texts = 0;
  const idOf = memoized((_text: string) => texts++);
  /** For each activation of a node that an edge leads back to, the first of that run of them. */
  const firsts = new Map<number, number>();

  for (const { activation, place } of agents) {
    const { id, agent, arrivals, work, input, answer, status, reported } = activation;
    const previous = arrivals.find(({ from }) => names.get(from) === agent);
    firsts.set(id, firsts.get(previous?.from ?? id) ?? id);
    const steps = work.filter((item) => item.kind === 'step');
    for (const step of steps) {
      if (step.status !== 'ok' || step.requests.length > 0) continue;
      const reply = step.text || (step === steps.at(-1) ? print(answer) : '');
      // A history that grew only by this answer, or by messages that it had already, asks nothing new.
      const messages = allSentTo(trace.prompts, step)
        .filter(({ content }) => content !== step.text && content !== answer)
        .map(({ content }) => idOf(content));
      const key = JSON.stringify([agent, step.model, idOf(reply), [...new Set(messages)], step.files]);
      yield { activation, place: placeIn(place, step.start, step.end), key, series: key, how: SAME_PROMPT };
    }
    if (steps.length > 0 || status !== 'answered') continue;
    if (reported) {
      const key = JSON.stringify([agent, print(input), print(answer)]);
      if (input !== undefined && answer !== undefined) yield { activation, place, key, series: key, how: SAME_PROMPT };
    } else if (answer !== undefined || trace.status === 'step-limit') {
      // A node without a model has no prompt. One that says nothing may be counting, unless it never stops.
      const key = JSON.stringify([agent, print(answer)]);
      const how = answer === undefined ? 'in a row, until the step limit' : 'in a row with the same answer';
      yield { activation, place, key, series: `${firsts.get(id)} ${key}`, how };
    }
  }
}
