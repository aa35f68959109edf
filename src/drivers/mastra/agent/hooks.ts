import { type Scope, scopes } from '../../../session/scope.ts';
import { perSession } from '../../../session/session.ts';
import { intercept } from '../../../support/intercept.ts';
import { promptText } from '../../../trace/message-text.ts';
import { asList, isObject, isThenable } from '../../../trace/values.ts';
import { interceptAgentStart } from '../../kit/agent-start.ts';
import { declareRegistry, declareTeam } from '../declare.ts';
import type { Installer } from '../installer.ts';
import { TeamReader } from '../read.ts';
import { namedTools } from '../shape.ts';
import { watchTool } from '../tool-objects.ts';
import type { Agent, AgentOptions, AgentResult, AgentStream, Tools } from '../types.ts';
import { Invocation } from './invocation.ts';
import { checkGated, gateTools, noteGated } from './tool-gate.ts';

/** The agent that writes a thread's title. */
const TITLE_AGENT = 'thread-title';

/** Every invocation of a run, among which a resumption finds its own. */
const invocationsIn = perSession('mastra-invocations', (): Invocation[] => []);

export function hookAgents(installer: Installer): void {
  const { prototype } = installer.Agent;
  for (const method of ['generate', 'stream', 'resumeGenerate', 'resumeStream']) hookStart(installer, method);
  for (const method of ['generateLegacy', 'streamLegacy', 'network', 'resumeNetwork'])
    installer.forbid(
      prototype,
      method,
      `Mastra's ${method}() can be neither traced nor scripted. It did not run. Use generate() or stream(), on a model of AI SDK 5 or later.`,
    );

  installer.hook(prototype, 'getLLM', async (_scope, proceed, args) => {
    const llm = (await proceed(...args)) as object;
    intercept(Object.getPrototypeOf(llm), 'stream', startLoop);
    return llm;
  });
  installer.hook(prototype, 'wrapToolsWithHooks', ({ session }, proceed, [tools, ...rest]) =>
    noteGated(proceed(gateTools(session, tools), ...rest) as Tools),
  );
  installer.hook(prototype, 'listTools', async ({ session }, proceed, args) => {
    const tools = (await proceed(...args)) as Tools;
    for (const [name, tool] of namedTools(tools)) watchTool(installer.check(), session, name, tool);
    return tools;
  });
  onListed<Record<string, Agent>>(installer, 'listAgents', ({ calls: { wrappers } }, agents) => {
    for (const [key, { id }] of Object.entries(agents)) wrappers.set(`agent-${key}`, id);
  });
  onListed<object>(installer, 'listWorkflows', ({ calls: { wrappers } }, workflows) => {
    for (const key of Object.keys(workflows)) wrappers.set(`workflow-${key}`, undefined);
  });

  // Scorers judge an answer in the background, so whether their models are called within the run would be a race.
  installer.hook(prototype, 'listScorers', ({ frame }, proceed, args) =>
    Invocation.is(frame) ? Promise.resolve({}) : proceed(...args),
  );
  installer.hook(prototype, 'genTitle', (scope, proceed, args) => {
    if (scope.session.replies?.covers(TITLE_AGENT) === false) return Promise.resolve();
    const title = new Invocation(scope, undefined, TITLE_AGENT, taskIn(args[0]));
    const writing = scopes.run(title.scope, proceed, ...args) as Promise<unknown>;
    if (Invocation.is(scope.frame)) scope.frame.background.push(writing);
    return writing;
  });
}

function hookStart(installer: Installer, method: string): void {
  const identify = ({ id }: Agent, [input]: unknown[]): [string, unknown] => [id, input];
  const isHooked = interceptAgentStart<Agent>(installer.Agent.prototype, method, identify, (proceed, args, agent) => {
    const scope = scopes.getStore();
    // With `untilIdle`, `stream` calls itself.
    if (!scope || scope.modelCall || (Invocation.is(scope.frame) && scope.frame.isStarting(agent)))
      return proceed(...args);
    return (async () => {
      const [input, options] = args as [unknown, AgentOptions | undefined];
      if (installer.ready) await installer.ready;
      const framework = installer.check();
      declareTeam(framework, scope.session, agent, () => new TeamReader(agent.id).agent(agent));
      declareRegistry(framework, scope.session, agent.getMastraInstance());
      const invocation = method.startsWith('resume')
        ? resumed(scope, agent, input, options)
        : started(scope, agent, input);
      const unscored = options?.scorers ? { ...options, scorers: {} } : options;
      return invocation.follow(() => proceed(input, unscored) as Promise<AgentResult | AgentStream>);
    })();
  });
  if (!isHooked) installer.noteMissing(method);
}

function started(scope: Scope, agent: Agent, input: unknown): Invocation {
  const waiting = invocationsIn(scope.session).findLast((other) => other.isAnsweredBy(scope, agent, input));
  waiting?.resume();
  if (waiting) return waiting;
  const invocation = new Invocation(scope, agent, agent.id, taskIn(input));
  invocationsIn(scope.session).push(invocation);
  return invocation;
}

function resumed(scope: Scope, agent: Agent, data: unknown, options: AgentOptions | undefined): Invocation {
  const { session, call } = scope;
  const known = invocationsIn(session).findLast(({ runId }) => runId === options?.runId);
  const invocation =
    known ?? started(scope, agent, call?.span.wrapper && Reflect.get(Object(call.span.input), 'prompt'));
  invocation.resume({ data, toolCallId: options?.toolCallId });
  return invocation;
}

/** The latest user text in an agent's input, whose messages may be text, or a model's, a UI's or the storage's. */
function taskIn(input: unknown): string {
  const last = asList(input).findLast((message) => typeof message === 'string' || Object(message).role === 'user');
  if (!isObject(last)) return typeof last === 'string' ? last : '';
  const { content, parts } = last;
  return promptText(parts ?? (isObject(content) && 'parts' in content ? content.parts : content));
}

function startLoop(proceed: (...args: unknown[]) => unknown, [options]: unknown[]): unknown {
  const scope = scopes.getStore();
  if (!scope || !Invocation.is(scope.frame)) return proceed(options);
  const traced = scope.frame.startLoop(options as never);
  if (traced) checkGated(scope.frame, traced);
  // A second loop is none of the agent's, and so finds no invocation at its model.
  return traced ? proceed(traced) : scopes.run({ ...scope, frame: undefined }, proceed, options);
}

/** Reads what an agent lists as it starts. Asking for it again would run the app's own functions twice. */
function onListed<List>(
  installer: Installer,
  method: string,
  read: (invocation: Invocation, list: List) => void,
): void {
  installer.hook<Agent>(installer.Agent.prototype, method, ({ frame }, proceed, args, agent) => {
    const listed = proceed(...args);
    if (!Invocation.is(frame) || frame.name !== agent.id) return listed;
    const pass = (list: unknown): unknown => {
      read(frame, list as List);
      return list;
    };
    return isThenable(listed) ? listed.then(pass) : pass(listed);
  });
}
