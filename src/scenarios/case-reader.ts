import { dirname, resolve } from 'node:path';
import { CASSETTE, type CassetteOptions, cassetteOptions } from '../cassette/options.ts';
import { entryLabel } from '../script/entries.ts';
import { parseTurn } from '../script/parse.ts';
import type { Script } from '../script/types.ts';
import { check } from '../support/check.ts';
import { plural, printNames } from '../trace/print.ts';
import type { Prompt } from '../trace/types.ts';
import { isPlainObject } from '../trace/values.ts';
import { defined } from '../trace/views.ts';
import { assertionsIn } from './assertions.ts';
import type { CaseConversation, Check, LoadedCase } from './case.ts';
import { expectationCheck } from './expectations.ts';
import type { Part } from './part.ts';
import * as schemas from './schema.ts';
import { asData, asWritten } from './source.ts';
import { filledIn, type Variables, variablesOf } from './variables.ts';

const FIELDS = schemas.Case.shape;

/** Reads one case, with what it takes from its file. */
export class CaseReader {
  readonly #file: Part;
  readonly #case: Part;
  readonly #variables: Variables;

  constructor(file: Part, item: Part, fileVariables: Variables) {
    const fields = item.parse(schemas.CaseKeys);
    this.#file = file;
    this.#case = item;
    this.#variables = variablesOf(item, fileVariables);
    // Unknown keys are let through, but not one that is meant as a check or as a stub.
    const lost = Object.keys(fields).find((key) => !(key in FIELDS) && schemas.looksLikeCheck(key));
    const advice = "A case's checks go under `expected`, `expect` or `metadata`.";
    if (lost) throw item.at(lost).error(`Unknown key \`${lost}\`. ${advice}`);
    if (isPlainObject(fields.tools)) throw item.at('tools').error('A case cannot stub tools. Pass the option `tools`.');
  }

  read(index: number): LoadedCase {
    const tags = [this.#inFile('tags'), this.#inCase('tags')].flatMap((part) => part?.parse(FIELDS.tags) ?? []);
    const name = (this.#inCase('name') ?? this.#inCase('id'))?.parse(FIELDS.name) ?? `case ${index + 1}`;
    const cassette = cassetteIn(this.#inCase('cassette'));
    const script = this.#script(cassette ? this.#inCase('script') : this.#setting('script'));
    if (script && cassette)
      throw this.#case.at('cassette').error('The case has both `script` and `cassette`. Keep one.');
    const conversation = this.#conversation();
    const prices = this.#setting('prices');
    return {
      name,
      prompt: conversation ? (conversation.prompts?.[0] ?? conversation.user?.goal ?? '') : this.#prompt(),
      conversation,
      tags: [...new Set(tags)],
      place: this.#case.place,
      options: defined({
        script,
        cassette,
        context: this.#setting('context')?.parse(FIELDS.context),
        timeout: this.#setting('timeout')?.parse(FIELDS.timeout),
        prices: isPlainObject(prices?.value) ? prices.parse(schemas.Prices) : undefined,
      }),
      checks: this.#checks(conversation?.checks ?? []),
      retries: this.#setting('retries')?.parse(FIELDS.retries) ?? 0,
      trials: trialsIn(this.#setting('trials')),
    };
  }

  #inCase(key: string): Part | undefined {
    const part = this.#case.find(key);
    return part && filledIn(part, this.#variables);
  }

  #inFile(key: string): Part | undefined {
    const part = this.#file.find(key);
    return part && filledIn(part, this.#variables);
  }

  #setting(key: string): Part | undefined {
    return this.#inCase(key) ?? this.#inFile(key);
  }

  #prompt(): Prompt {
    const [prompt, input] = [this.#inCase('prompt'), this.#inCase('input')];
    if (prompt && input) throw input.error('The case has both `prompt` and `input`. Keep one.');
    const part = prompt ?? input;
    if (!part) throw this.#case.error('The case has no `prompt`.');
    return this.#withSystemPrompt(promptIn(part));
  }

  #conversation(): CaseConversation | undefined {
    if (this.#case.find('prompt') ?? this.#case.find('input')) {
      // Files of other tools may use these keys for something else, so beside a prompt only their own shape counts.
      const isSimulated = this.#case.at('user').at('goal').value !== undefined;
      const key = Array.isArray(this.#case.at('turns').value) ? 'turns' : isSimulated && 'user';
      if (key) throw this.#case.at(key).error(`The case has both a prompt and \`${key}\`. Keep one.`);
      return undefined;
    }
    const [turns, user] = [this.#inCase('turns'), this.#inCase('user')];
    if (turns && user) throw user.error('The case has both `turns` and `user`. Keep one.');
    const maxTurns = (turns ?? user) && this.#setting('maxTurns')?.parse(schemas.MaxTurns);
    if (turns) {
      const { prompts, checks } = turnsIn(turns);
      return { prompts: prompts.with(0, this.#withSystemPrompt(prompts[0] as Prompt)), checks, maxTurns };
    }
    const setup = user && this.#inFile('setup');
    if (setup?.parse(schemas.Setup).systemPrompt)
      throw setup.error('`setup.systemPrompt` cannot go in front of what a simulated user says.');
    return user && { user: user.parse(schemas.User), checks: [], maxTurns };
  }

  #withSystemPrompt(given: Prompt): Prompt {
    const content = this.#inFile('setup')?.parse(schemas.Setup).systemPrompt;
    if (!content) return given;
    return [
      { role: 'system', content },
      ...(typeof given === 'string' ? [{ role: 'user' as const, content: given }] : given),
    ];
  }

  #checks(ofTurns: Check[]): Check[] {
    const checks = [...ofTurns, ...checksIn(this.#inCase('expected'), this.#inCase('expect'))];
    const metadata = this.#inCase('metadata');
    const least = metadata?.parse(schemas.Metadata).minAgents;
    if (metadata && least) checks.push(minAgents(least, metadata.at('minAgents').place));
    if (checks.length === 0) throw this.#case.error('The case checks nothing. Give it `expected` or `expect`.');
    return checks;
  }

  #script(script: Part | undefined): Script | undefined {
    if (!script) return undefined;
    const entries = Object.keys(script.parse(FIELDS.script) ?? {}).map((agent) => {
      const [entry, label] = [script.at(agent), entryLabel(agent)];
      if (!Array.isArray(entry.value)) throw entry.error(`${label} must be a list of turns, such as [Done.].`);
      const turns = entry.value.map(scriptedTurn);
      // `converse` checks the turns of a simulated user.
      if (agent !== 'user' || !isPlainObject(this.#case.at('user').value))
        for (const [index, turn] of turns.entries()) entry.at(index).check(() => parseTurn(turn, `${label}[${index}]`));
      return [agent, turns];
    });
    return Object.fromEntries(entries);
  }
}

function promptIn(part: Part): Prompt {
  if (!Array.isArray(part.value)) return part.parse(schemas.Prompt);
  return part.parse(schemas.Messages).map(({ role, content }) => ({ role, content }));
}

function checksIn(expected: Part | undefined, expect: Part | undefined): Check[] {
  return [
    ...(expected?.items ?? []).map((item) => ({ ...expectationCheck(item), needsAnswer: true })),
    ...(expect?.items ?? []).flatMap((item) => assertionsIn(item)),
  ];
}

/** The prompts of a case's `turns`, and the checks on single turns. */
function turnsIn(list: Part): { prompts: Prompt[]; checks: Check[] } {
  if (!Array.isArray(list.value) || list.value.length === 0)
    throw list.error('`turns` must be a list of what the user says, such as [Hi, Refund it].');
  const checks: Check[] = [];
  const prompts = list.items.map((item, turn) => {
    if (!isPlainObject(item.value)) return promptIn(item);
    if (item.parse(schemas.Turn).prompt === undefined) throw item.error('The turn has no `prompt`.');
    checks.push(...checksIn(item.find('expected'), item.find('expect')).map((check) => ({ ...check, turn })));
    return promptIn(item.at('prompt'));
  });
  return { prompts, checks };
}

function trialsIn(part: Part | undefined): LoadedCase['trials'] {
  if (isPlainObject(part?.value)) return part.parse(schemas.Trials);
  return part && { count: part.parse(schemas.TrialCount), rate: 1 };
}

function cassetteIn(part: Part | undefined): CassetteOptions | undefined {
  return part?.check(() => {
    const given = asData(part.value);
    check(given, CASSETTE, '`cassette`');
    const options = cassetteOptions(given as CassetteOptions);
    return { ...options, path: resolve(dirname(part.source.file), options.path) };
  });
}

/** A turn's own text stays as it was written. A tool's input is data. */
function scriptedTurn(turn: unknown): unknown {
  if (Array.isArray(turn)) return turn.map(scriptedTurn);
  if (!isPlainObject(turn)) return asWritten(turn);
  const textKeys = ['text', 'tool', 'handoff', 'delegate', 'throws', ...('delegate' in turn ? ['input'] : [])];
  return Object.fromEntries(
    Object.entries(turn).map(([key, value]) => [
      key,
      key === 'calls' ? scriptedTurn(value) : asData(textKeys.includes(key) ? asWritten(value) : value),
    ]),
  );
}

function minAgents(least: number, place: string): Check {
  return {
    place,
    failure({ metadata: { agentsInvolved: agents } }) {
      return agents.length >= least
        ? undefined
        : `${plural(agents.length, 'agent')} ran (${printNames(agents)}), and minAgents is ${least}.`;
    },
  };
}
