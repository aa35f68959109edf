import { generateText, stepCountIs, streamText } from 'ai';
import { aiSdk, modelOf, toolsOf } from '../../conformance/frameworks/ai-sdk.ts';
import { call, commonCases, schema } from './common.ts';

const bare =
  (ask) =>
  ({ run, forbid }) => {
    const model = modelOf((results) => (results ? 'Done.' : call('refund')));
    const tools = toolsOf({ refund: { schema, execute: forbid('the stubbed tool') } });
    return run((prompt) => ask({ model, tools, prompt, stopWhen: stepCountIs(5) }), {
      tools: { refund: () => 'stub' },
    });
  };

export const cases = {
  ...commonCases(aiSdk),
  'a bare generateText': bare(generateText),
  'a bare streamText': bare(streamText),
  'a bare call without telemetry': bare((options) => generateText({ ...options, telemetry: { isEnabled: false } })),
};
