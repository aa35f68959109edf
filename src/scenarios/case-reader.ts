import { dirname, resolve } from 'node:path';
import { CASSETTE, type CassetteOptions, cassetteOptions } from '../cassette/options.ts';
import { entryLabel } from '../script/entries.ts';
import { parseTurn } from '../script/parse.ts';
import type { Script } from '../script/types.ts';
import { check } from '../support/check.ts';
import { messageOf } from '../trace/capture.ts';
import type { Path } from '../trace/differences.ts';
import { plural, printNames } from '../trace/print.ts';
import type { Prompt } from '../trace/types.ts';
import { type Fields, isPlainObject } from '../trace/values.ts';
import { defined } from '../trace/views.ts';
import type { CaseConversation, Check, LoadedCase } from './case.ts';
import * as schemas from './schema.ts';
import { parseAt } from './schema.ts';
import { asData, asWritten, type Source } from './source.ts';
import { checksIn, promptIn, turnsIn } from './turns.ts';
import { filledIn, type Variables, variablesOf } from './variables.ts';

/** A part of the file, with its variables filled in. */
interface Found {
  value: unknown;
  path: Path;
}

/** Reads one case, with what it takes from its file. */
export class CaseReader {
  readonly #source: Source;
  readonly #file: Fields;
  readonly #case: Fields;
  readonly #path: Path;
  readonly #variables: Variables;

  constructor(source: Source, file: Fields, item: unknown, path: Path) {
    this.#source = source;
    this.#file = file;
    this.#path = path;
    this.#case = parseAt(schemas.CaseKeys, item, path, source);
    this.#variables = variablesOf(
      [
        [file, []],
        [this.#case, path],
      ],
      source,
    );
    // Unknown keys are let through, but not one that is meant as a check or as a stub.
    const lost = Object.keys(this.#case).find((key) => !(key in schemas.Case.shape) && schemas.looksLikeCheck(key));
    if (lost)
      throw source.error(
        [...path, lost],
        `Unknown key \`${lost}\`. A case's checks go under \`expected\`, \`expect\` or \`metadata\`.`,
      );
    if (isPlainObject(this.#case.tools))
      throw source.error([...path, 'tools'], 'A case cannot stub tools. Pass the option `tools`.');
  }

  read(index: number): LoadedCase {
    const tags = [this.#inFile('tags'), this.#own('tags')].flatMap(
      (found) => this.#parse(schemas.Case.shape.tags, found) ?? [],
    );
    const { context, timeout, retries } = schemas.Case.shape;
    const name = this.#parse(schemas.Case.shape.name, this.#own('name') ?? this.#own('id')) ?? `case ${index + 1}`;
    const cassette = this.#cassette();
    const script = this.#script(this.#own('script') ?? (cassette ? undefined : this.#inFile('script')));
    if (script && cassette)
      throw this.#source.error([...this.#path, 'cassette'], 'The case has both `script` and `cassette`. Keep one.');
    const conversation = this.#conversation();
    const prices = this.#setting('prices');
    return {
      name,
      prompt: conversation ? (conversation.prompts?.[0] ?? conversation.user?.goal ?? '') : this.#prompt(),
      conversation,
      tags: [...new Set(tags)],
      place: this.#source.placeOf(this.#path),
      options: defined({
        script,
        cassette,
        context: this.#parse(context, this.#setting('context')),
        timeout: this.#parse(timeout, this.#setting('timeout')),
        prices: isPlainObject(prices?.value) ? this.#parse(schemas.Prices, prices) : undefined,
      }),
      checks: this.#checks(conversation?.checks ?? []),
      retries: this.#parse(retries, this.#setting('retries')) ?? 0,
      trials: this.#trials(),
    };
  }

  #found(holder: Fields, path: Path, key: string): Found | undefined {
    const value = holder[key] ?? undefined;
    return value === undefined
      ? undefined
      : { value: filledIn(value, [...path, key], this.#variables, this.#source), path: [...path, key] };
  }

  #own(key: string): Found | undefined {
    return this.#found(this.#case, this.#path, key);
  }

  #inFile(key: string): Found | undefined {
    return this.#found(this.#file, [], key);
  }

  #setting(key: string): Found | undefined {
    return this.#own(key) ?? this.#inFile(key);
  }

  #parse<Schema extends Parameters<typeof parseAt>[0]>(
    schema: Schema,
    found: Found | undefined,
  ): ReturnType<typeof parseAt<Schema>> | undefined {
    return found && parseAt(schema, found.value, found.path, this.#source);
  }

  /** Gives the error of a check that `run()` also makes its line. */
  #checked<Result>(path: Path, action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      throw this.#source.error(path, messageOf(error));
    }
  }

  #prompt(): Prompt {
    const [prompt, input] = [this.#own('prompt'), this.#own('input')];
    if (prompt && input) throw this.#source.error(input.path, 'The case has both `prompt` and `input`. Keep one.');
    const found = prompt ?? input;
    if (!found) throw this.#source.error(this.#path, 'The case has no `prompt`.');
    return this.#withSystemPrompt(promptIn(found.value, found.path, this.#source));
  }

  /** Files of other tools may use these keys for something else, so beside a prompt only their own shape counts. */
  #conversation(): CaseConversation | undefined {
    const { turns, user, prompt = null, input = null } = this.#case;
    const hasPrompt = prompt !== null || input !== null;
    const key = Array.isArray(turns) ? 'turns' : isPlainObject(user) && 'goal' in user ? 'user' : undefined;
    if (hasPrompt && key)
      throw this.#source.error([...this.#path, key], `The case has both a prompt and \`${key}\`. Keep one.`);
    if (hasPrompt || (turns ?? user ?? null) === null) return undefined;
    const maxTurns = this.#parse(schemas.MaxTurns, this.#setting('maxTurns'));
    const [listed, simulated] = [this.#own('turns'), this.#own('user')];
    if (listed && simulated)
      throw this.#source.error(simulated.path, 'The case has both `turns` and `user`. Keep one.');
    if (listed) {
      const { prompts, checks } = turnsIn(listed.value, listed.path, this.#source);
      return { prompts: prompts.with(0, this.#withSystemPrompt(prompts[0] as Prompt)), checks, maxTurns };
    }
    if (this.#parse(schemas.Setup, this.#inFile('setup'))?.systemPrompt)
      throw this.#source.error(['setup'], '`setup.systemPrompt` cannot go in front of what a simulated user says.');
    return { user: this.#parse(schemas.User, simulated), checks: [], maxTurns };
  }

  #withSystemPrompt(given: Prompt): Prompt {
    const content = this.#parse(schemas.Setup, this.#inFile('setup'))?.systemPrompt;
    if (!content) return given;
    return [
      { role: 'system', content },
      ...(typeof given === 'string' ? [{ role: 'user' as const, content: given }] : given),
    ];
  }

  #checks(ofTurns: Check[]): Check[] {
    const source = this.#source;
    const checks = checksIn(this.#own('expected')?.value, this.#own('expect')?.value, this.#path, source);
    const metadata = this.#own('metadata');
    const least = this.#parse(schemas.Metadata, metadata)?.minAgents;
    checks.unshift(...ofTurns);
    if (metadata && least) checks.push(minAgents(least, source.placeOf([...metadata.path, 'minAgents'])));
    if (checks.length === 0) throw source.error(this.#path, 'The case checks nothing. Give it `expected` or `expect`.');
    return checks;
  }

  #trials(): LoadedCase['trials'] {
    const found = this.#setting('trials');
    if (isPlainObject(found?.value)) return this.#parse(schemas.Trials, found);
    const count = this.#parse(schemas.TrialCount, found);
    return count === undefined ? undefined : { count, rate: 1 };
  }

  #cassette(): CassetteOptions | undefined {
    const found = this.#own('cassette');
    if (!found) return undefined;
    return this.#checked(found.path, () => {
      const given = asData(found.value);
      check(given, CASSETTE, '`cassette`');
      const options = cassetteOptions(given as CassetteOptions);
      return { ...options, path: resolve(dirname(this.#source.file), options.path) };
    });
  }

  #script(found: Found | undefined): Script | undefined {
    const entries = Object.entries(this.#parse(schemas.Case.shape.script, found) ?? {}).map(([agent, turns]) => {
      const path = [...(found?.path ?? []), agent];
      if (!Array.isArray(turns))
        throw this.#source.error(path, `${entryLabel(agent)} must be a list of turns, such as [Done.].`);
      const parsed = turns.map(turnIn);
      // `converse` checks the turns of a simulated user.
      const isUsers = agent === 'user' && isPlainObject(this.#case.user);
      for (const [index, turn] of isUsers ? [] : parsed.entries())
        this.#checked([...path, index], () => parseTurn(turn, `${entryLabel(agent)}[${index}]`));
      return [agent, parsed];
    });
    return found && Object.fromEntries(entries);
  }
}

/** A turn's own text stays as it was written. A tool's input is data. */
function turnIn(turn: unknown): unknown {
  if (Array.isArray(turn)) return turn.map(turnIn);
  if (!isPlainObject(turn)) return asWritten(turn);
  const textKeys = ['text', 'tool', 'handoff', 'delegate', 'throws', ...('delegate' in turn ? ['input'] : [])];
  return Object.fromEntries(
    Object.entries(turn).map(([key, value]) => [
      key,
      key === 'calls' ? turnIn(value) : asData(textKeys.includes(key) ? asWritten(value) : value),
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
