import { PrivateApi } from '../kit/private-api.ts';

export const AI = new PrivateApi('ai', ['6.0', '7.1'], {
  AI_SDK_TELEMETRY_INTEGRATIONS: 'holds the listeners of all calls',
  onStart: 'reports that a call begins',
  onStepStart: 'reports that a step begins',
  onToolCallStart: 'reports that a tool is about to run',
  onStepFinish: 'reports the result of a step',
  onFinish: 'reports that a call has ended',
  // ai 7's names for the last three, and what it adds.
  onToolExecutionStart: 'reports that a tool is about to run',
  onStepEnd: 'reports the result of a step',
  onEnd: 'reports that a call has ended',
  executeLanguageModelCall: 'lets a script answer a bare call',
  'ai.generateText': 'marks a call that may use tools',
  callId: 'says which call an event belongs to',
  experimental_steering: 'shows the options of a bare call',
  experimental_toolCallers: 'shows the options of a bare call',
  experimental_sandbox: 'shows the options of a bare call',
  experimental_activeTools: 'shows the options of a bare call',
  experimental_output: 'shows the `prepareStep` of a bare streamText call',
  experimental_repairText: 'shows the options of a generateObject call',
  wrapGenerate: 'marks a model that has middleware',
  loadApiKey: 'reads a key that a provider cannot do without',
  prepareCall: "gives the settings of an agent's call",
  'agent-v1': 'marks an agent',
  AI_NoSuchToolError: 'names the error for a tool that does not exist',
  parseCompleteOutput: 'parses structured output',
});
