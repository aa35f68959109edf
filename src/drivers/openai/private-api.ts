import { privateFieldsOf } from '../../patches/inspector.ts';
import { PrivateApi } from '../kit/private-api.ts';

export const OPENAI_AGENTS = new PrivateApi('@openai/agents', ['0.20'], {
  'openai.agents.core.traceProvider': 'shows that the app has loaded it',
  'openai.agents.core.asyncLocalStorage': 'shows that the app is loading it',
  getSystemPrompt: 'shows whose turn begins',
  getAllTools: "gives a turn's tools",
  getEnabledHandoffs: "gives a turn's handoffs",
  processFinalOutput: 'parses an answer',
  agent_tool_start: 'reports that a tool is about to run',
  agent_tool_end: 'reports that a tool has ended',
  agent_handoff: 'reports a handoff',
  agent_end: 'reports an answer',
  invokeWithoutTimeout: 'marks a tool that validates its input and catches its errors',
  functionToolParsedInputCallback: "is called just before a tool's body",
  functionToolNamespace: "holds a tool's namespace",
  modelProvider: 'turns the name of a model into a model',
  getModel: 'turns the name of a model into a model',
  '#model': 'holds the id of a Chat Completions model',
  getResponse: 'calls a model',
  getStreamedResponse: 'calls a model that streams',
  _getUnsuccessfulResponseTerminalType: 'shows a reply that failed or was cut off, and its tokens',
  inputGuardrailDefs: "holds a runner's input guardrails",
  outputGuardrailDefs: "holds a runner's output guardrails",
  _currentAgent: 'says at which agent a saved state resumes',
  MaxTurnsExceededError: 'names the error at the cap',
  createTrace: 'starts a trace that a scripted run must not send',
  createSpan: 'starts a span that a scripted run must not send',
});

/** What a model object keeps in `#model`. An app's own class need not have that field, but the framework's must. */
export function privateModelOf(model: object): unknown {
  const fields = privateFieldsOf(model);
  const isReadable = Object.keys(fields).length > 0;
  if (isReadable && model.constructor.name === 'OpenAIChatCompletionsModel') OPENAI_AGENTS.require(fields, '#model');
  return fields['#model'];
}
