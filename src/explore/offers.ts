import { toJson } from '../script/parse.ts';
import type { ReplyRequest } from '../script/player.ts';
import { forbidsParallelCalls, outputSchemaOf, schemasOf } from '../script/schemas.ts';
import type { RawCall } from '../script/types.ts';
import { loadPeer } from '../support/peer.ts';
import { UsageError } from '../support/usage-error.ts';
import type { TeamGraph } from '../trace/graph.ts';
import { agentsNamed, misspelt } from '../trace/names.ts';
import { asText, brief, printNames } from '../trace/print.ts';
import { printName } from '../trace/text.ts';
import type { Fields } from '../trace/values.ts';
import { asList } from '../trace/values.ts';
import type { Domain } from './domain.ts';
import { arbitraryDomain, invalidInput, listedDomain, schemaDomain } from './domain.ts';
import type { Action, Moves, Playthrough } from './moves.ts';
import { callsIn, singlesOf } from './moves.ts';
import type { Arbitrary, Settings } from './options.ts';
import { isArbitrary } from './options.ts';
import { ValuePool } from './value-pool.ts';

/** A model's answer may be empty, which few apps expect. */
const DEFAULT_ANSWERS = ['Done.', ''];
const SAMPLES = 1000;
const MOST_CACHED = 500;

/** Works out what each step lets its model do. */
export class Offers {
  readonly #settings: Settings;
  readonly #graph: TeamGraph;
  readonly #inputs: Map<string, Domain>;
  readonly #answers: Map<string, Domain>;
  readonly #cache = new Map<string, Moves>();
  /** The names that `inputs` and `answers` could have, as far as the search has come. */
  readonly #names = { inputs: new Set<string>(), answers: new Set<string>() };

  /** The listed inputs that a schema has refused, with the reason, and `undefined` for those that one has taken. */
  readonly #refusals = new Map<unknown, string | undefined>();

  private constructor(settings: Settings, graph: TeamGraph, inputs: Map<string, Domain>, answers: Map<string, Domain>) {
    this.#settings = settings;
    this.#graph = graph;
    this.#inputs = inputs;
    this.#answers = answers;
  }

  static async of(settings: Settings, graph: TeamGraph): Promise<Offers> {
    const { inputs, answers, seed } = settings;
    return new Offers(
      settings,
      graph,
      await domainsOf(inputs, 'inputs', seed),
      await domainsOf(answers, 'answers', seed),
    );
  }

  at(request: ReplyRequest): Moves {
    const { agent, available, step, isOverHttp } = request;
    const schemas = schemasOf(available);
    const output = outputSchemaOf(available);
    const isSerial = this.#settings.parallel && forbidsParallelCalls(available.request?.());
    const { tools, forbidsCalls, hosted, handoffs, delegates } = available;
    const offer = JSON.stringify([
      agent,
      tools,
      forbidsCalls,
      hosted,
      step?.toolChoice,
      step?.raw,
      isOverHttp,
      isSerial,
      [...handoffs.keys()],
      [...delegates.keys()],
      schemas,
      output,
    ]);
    // LangChain numbers its tool for structured output anew in each step.
    const key = available.outputTool ? offer.replaceAll(JSON.stringify(available.outputTool), '""') : offer;
    let moves = this.#cache.get(key);
    if (!moves) {
      if (this.#cache.size >= MOST_CACHED) this.#cache.clear();
      moves = this.#movesFor(request, schemas, output, isSerial);
      this.#cache.set(key, moves);
    }
    return moves;
  }

  /** Throws if `inputs` or `answers` has a name that no step had, since the search would have ignored its values. */
  checkNames(isFinished: boolean): void {
    const declared = {
      inputs: [...this.#graph.tools.map(({ name }) => name), ...this.#graph.agents],
      answers: this.#graph.agents,
    };
    for (const option of ['inputs', 'answers'] as const) {
      const known = [...this.#names[option], ...declared[option]];
      for (const name of Object.keys(this.#settings[option]).filter(
        (given) => agentsNamed(given, known).length === 0,
      )) {
        const what = option === 'inputs' ? 'tool' : 'agent';
        const near = misspelt(name, known);
        if (near || isFinished)
          throw new UsageError(
            `explore(): ${option}.${printName(name)} names no ${what} that the search came to. ${near ? `Did you mean ${printName(near)}?` : `It came to: ${printNames(this.#names[option])}.`}`,
          );
      }
    }
  }

  noteInputs({ choices }: Playthrough): void {
    for (const { move, step } of choices)
      for (const [at, { action, input, fault }] of callsIn(move).entries()) {
        const call = step?.requests[at];
        if (fault === 'input' || call?.kind !== 'call' || !this.#isListed(action.domain)) continue;
        if (call.refusal !== 'invalid input') this.#refusals.set(input, undefined);
        else if (!this.#refusals.has(input)) this.#refusals.set(input, `${brief(input)} for ${printName(call.name)}`);
      }
  }

  /** Throws if a listed input never got past its schema, since the rule was then never tried on it. */
  checkInputs(): void {
    const refused = [...this.#refusals.values()].find(Boolean);
    if (refused && !this.#settings.faults.includes('input'))
      throw new UsageError(
        `explore(): \`inputs\` lists ${refused}, which its schema refuses. Correct it or, if that is the point, pass \`faults: ['input']\`.`,
      );
  }

  #isListed(domain: Domain): boolean {
    return domain.all !== undefined && [...this.#inputs.values()].includes(domain);
  }

  #movesFor(
    request: ReplyRequest,
    schemas: Record<string, Fields>,
    given: Fields | undefined,
    isSerial: boolean,
  ): Moves {
    const { agent, available, step, isOverHttp } = request;
    const choice = step?.toolChoice ?? 'auto';
    const forced = typeof choice === 'object' ? choice.toolName : undefined;
    // The AI SDK asks some providers for structured output through a tool of this name.
    const outputTool =
      available.outputTool ?? (!step?.raw && available.tools.join() === 'json' && isOverHttp ? 'json' : undefined);
    const output = given ?? (outputTool ? schemas[outputTool] : undefined);
    const offered = available.forbidsCalls
      ? []
      : available.tools.filter((name) => name !== outputTool && (forced ?? name) === name);
    // A script over HTTP cannot stand in for a tool at the provider.
    const tools = offered.filter((name) => !(isOverHttp && available.hosted?.includes(name)));
    const actions = tools.flatMap((name) => this.#actionsFor(name, schemas[name], request));
    const listed = this.#listed(this.#answers, 'answers', agent);
    const answers = listed ?? (output ? schemaDomain(output, agent) : listedDomain(DEFAULT_ANSWERS));
    const mayAnswer =
      choice === 'auto' ||
      choice === 'none' ||
      actions.length === 0 ||
      (outputTool !== undefined && (forced ?? outputTool) === outputTool);
    const mayPair = this.#settings.parallel && !isSerial && forced === undefined;
    const mayFail = this.#settings.faults.includes('model');
    const isListed =
      tools.length === offered.length && actions.every(({ domain }) => domain.all) && (!mayAnswer || answers.all);
    const singles = isListed ? singlesOf(actions) : [];
    const count =
      (mayAnswer ? (answers.all?.length ?? 0) : 0) +
      Number(mayFail) +
      singles.length * (1 + (mayPair ? singles.length : 0));
    return {
      agent,
      actions,
      answers,
      isStructured: output !== undefined,
      hasDefaultAnswers: !listed && !output,
      mayAnswer,
      mayPair,
      mayFail,
      singles,
      count: isListed ? count : Infinity,
    };
  }

  #actionsFor(tool: string, schema: Fields | undefined, { agent, available, step }: ReplyRequest): Action[] {
    const { faults } = this.#settings;
    const listed = this.#listed(this.#inputs, 'inputs', tool);
    const [target] = [...available.handoffs].find(([, call]) => call.name === tool) ?? [];
    const isBuiltIn = (name: string): boolean =>
      name === 'general-purpose' ||
      this.#graph.tools.some((other) => other.builtIn && other.agent === agent && other.name === name);
    const plain: Action = {
      name: tool,
      // A tool whose schema we cannot see may take any input, so no list of them is whole.
      domain: listed ?? (schema || target === undefined ? schemaDomain(schema ?? {}, tool) : listedDomain([{}])),
      toCall: (input) =>
        asText(input) !== '{}' ? { tool, input } : target === undefined ? { tool } : { handoff: target },
      // Nothing can stand between code without a driver and its tools.
      canThrow: faults.includes('tool') && target === undefined && step !== undefined && !step.raw,
      invalid: faults.includes('input') ? invalidInput(schema) : undefined,
      isBuiltIn: isBuiltIn(tool),
    };
    const delegates = [...available.delegates].filter(
      ([, callFor]) => callFor('').name === tool && takesTask(callFor(''), schema),
    );
    if (delegates.length === 0 || (listed && typeof listed.plainest(new ValuePool([])) !== 'string')) return [plain];
    return delegates.map(([to]) => ({
      ...plain,
      name: `${tool} ${to}`,
      domain:
        this.#listed(this.#inputs, 'inputs', to) ??
        listed ??
        schemaDomain({ type: 'string', minLength: 1 }, to, 'task'),
      toCall: (input) => (typeof input === 'string' ? { delegate: to, input } : { tool, input }),
      isBuiltIn: isBuiltIn(to),
    }));
  }

  #listed(domains: Map<string, Domain>, option: 'inputs' | 'answers', name: string): Domain | undefined {
    this.#names[option].add(name);
    return domains.get(agentsNamed(name, domains.keys())[0] ?? name);
  }
}

/** A sub-agent's tool may have a schema of the app's own, in place of a task. */
function takesTask({ input }: RawCall, schema: Fields | undefined): boolean {
  return (
    asList(schema?.required ?? []).every((key) => String(key) in Object(input)) &&
    Object.keys(Object(input)).every((key) => !schema || key in Object(schema.properties))
  );
}

async function domainsOf(given: Settings['inputs'], option: string, seed: number): Promise<Map<string, Domain>> {
  const domains = new Map<string, Domain>();
  for (const [name, candidates] of Object.entries(given)) {
    // The same checks as for a script, since these values end up in one.
    const asJson = (value: unknown, index: number): unknown =>
      JSON.parse(toJson(value ?? null, `explore(): ${option}.${printName(name)}[${index}]`));
    if (isArbitrary(candidates)) {
      const { sample } = await loadPeer<{ sample(arbitrary: Arbitrary, options: object): unknown[] }>('fast-check');
      domains.set(name, arbitraryDomain(candidates, sample(candidates, { seed, numRuns: SAMPLES }).map(asJson)));
    } else domains.set(name, listedDomain(candidates.map(asJson)));
  }
  return domains;
}
