import type { Run } from '@mastra/core/workflows';
import { copyContext } from '../../../session/context.ts';
import type { Session } from '../../../session/session.ts';
import { UsageError } from '../../../support/usage-error.ts';
import { printName, printNames } from '../../../trace/print.ts';
import type { Fields } from '../../../trace/values.ts';
import type { Outcome } from '../../kit/driver.ts';
import { type Conversation, isConversation, type RunInput } from '../../kit/prompt.ts';
import { runKey } from '../questions.ts';
import { answerAll, type Resumable, resumeEarlier, type Suspension } from '../suspension.ts';
import type { RequestContext, Workflow, WorkflowResult } from '../types.ts';
import { readWorkflowResult } from './results.ts';

type StartOptions = Pick<Parameters<Run['start']>[0], 'inputData' | 'initialState'>;

interface History {
  runId: string;
  suspension?: Suspension;
}

export async function runWorkflow(
  workflow: Workflow,
  input: RunInput,
  session: Session,
  requestContext: RequestContext,
): Promise<Outcome> {
  const earlier = session.options.history as History | undefined;
  if (earlier && input !== null)
    throw new UsageError(
      'A Mastra workflow keeps no conversation, so `after` can only resume it, with null as the prompt.',
    );
  const start = isConversation(input) ? fromPrompt(workflow, input) : input && fromState(workflow, input.state);
  const options = { requestContext, outputOptions: { includeState: true } };
  const isStream = session.options.mode === 'stream';
  const open = async (runId?: string): Promise<Run> => {
    const handle = await workflow.createRun(runId === undefined ? undefined : { runId });
    session.signals.fresh().addEventListener('abort', () => handle.abortController.abort());
    return handle;
  };
  const read = async (ending: Promise<WorkflowResult>): Promise<Outcome> => {
    const result = await ending;
    session.results.state = workflow.stateSchema ? result.state : result.result;
    return readWorkflowResult(result);
  };

  const first = start && (await open());
  const runId = String(first?.runId ?? earlier?.runId);
  const team: Resumable = {
    key: runKey(workflow.id, runId),
    hasStorage: workflow.mastra?.getStorage() !== undefined,
    async resume(target, resumeData) {
      const handle = await open(runId);
      const all = { ...options, ...target, resumeData };
      return read(isStream ? handle.resumeStream(all).result : handle.resume(all));
    },
  };
  const all = { ...options, ...start };
  const { suspension, ...outcome } = await (first
    ? answerAll(team, session, await read(isStream ? first.stream(all).result : first.start(all)))
    : resumeEarlier(team, session, earlier?.suspension));
  return { ...outcome, history: { runId, suspension } satisfies History };
}

/** A prompt is the whole input, or its `prompt`, or its only field. */
export function fromPrompt({ id, inputSchema }: Workflow, prompt: Conversation): StartOptions {
  const fields = fieldsOf(inputSchema);
  const [only, other] = fields ?? [];
  if (!fields) return { inputData: prompt };
  if (fields.includes('prompt')) return { inputData: { prompt } };
  if (only !== undefined && other === undefined) return { inputData: { [only]: prompt } };
  throw new UsageError(
    `The input of ${printName(id)} has no one field for a prompt. Give it as run(workflow, { state: { ${fields.join(', ')} } }).`,
  );
}

/** Mastra keeps a workflow's input apart from its state. Each field goes to whichever schema declares it. */
export function fromState({ id, inputSchema, stateSchema }: Workflow, state: Fields): StartOptions {
  const given = copyContext(state) as Fields;
  const [inputFields, stateFields = []] = [fieldsOf(inputSchema), fieldsOf(stateSchema)];
  const unknownKey =
    inputFields && Object.keys(given).find((key) => !inputFields.includes(key) && !stateFields.includes(key));
  if (unknownKey !== undefined)
    throw new UsageError(
      `state.${unknownKey} is in neither the input nor the state of ${printName(id)}. Their fields: ${printNames(new Set([...(inputFields ?? []), ...stateFields]))}.`,
    );
  const only = (keys: string[]): Fields =>
    Object.fromEntries(Object.entries(given).filter(([key]) => keys.includes(key)));
  return { inputData: inputFields ? only(inputFields) : given, initialState: only(stateFields) };
}

/** The fields that a schema lists, or `undefined` if it is no object's, or has no JSON Schema. */
function fieldsOf(schema: Workflow['stateSchema']): string[] | undefined {
  try {
    const { properties } = schema?.['~standard'].jsonSchema.input({ target: 'draft-07' }) ?? {};
    return properties ? Object.keys(properties) : undefined;
  } catch {
    const shape: unknown = Reflect.get(Object(schema), 'shape');
    return shape ? Object.keys(shape) : undefined;
  }
}
