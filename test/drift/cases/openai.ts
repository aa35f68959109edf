import {
  Agent,
  OpenAIChatCompletionsModel,
  Runner,
  run as runAgent,
  setTraceProcessors,
  setTracingDisabled,
  toolNamespace,
} from '@openai/agents';
import { modelOf, openAiAgents, toolsOf } from '../../conformance/frameworks/openai-agents.ts';
import { call, commonCases, schema, withinAiSdkTool } from './common.ts';

const clerk = (tool, rest) => openAiAgents.build({ name: 'clerk', tools: { search: { schema, ...tool } }, ...rest });
const script = { clerk: [call('search'), 'Done.'] };

export const cases = {
  'within a tool of the AI SDK': (given) => withinAiSdkTool(openAiAgents, given),
  ...commonCases(openAiAgents),
  'a model by name': ({ run }) => run(new Agent({ name: 'clerk', model: 'gpt-5' }), { script: { clerk: ['Done.'] } }),
  'the id of a Chat Completions model': async ({ run }) => {
    const model = new OpenAIChatCompletionsModel({}, 'gpt-5');
    const { steps } = await run(new Agent({ name: 'clerk', model }), {
      script: { clerk: ['Done.'] },
      throwOnError: true,
    });
    return steps.map((step) => step.model);
  },
  "a tool's own timeout": ({ run }) => run(clerk({ execute: () => new Promise(() => {}), timeoutMs: 5 }), { script }),
  'a namespace': ({ run, forbid }) => {
    const inner = toolsOf({ lookup: { schema, execute: forbid('the stubbed tool') } });
    const tools = [...toolNamespace({ name: 'crm', description: 'CRM', tools: inner })];
    return run(new Agent({ name: 'clerk', model: modelOf(), tools }), {
      script: { clerk: [call('crm.lookup'), 'Done.'] },
      tools: { 'crm.lookup': () => 'stub' },
    });
  },
  "a runner's guardrails": ({ run }) => {
    const execute = async () => ({ outputInfo: await openAiAgents.ask(openAiAgents.build({ name: 'guard' }), 'Ok?') });
    const guardrails = [{ name: 'check', execute }];
    const runner = new Runner({ inputGuardrails: guardrails, outputGuardrails: guardrails });
    return run((prompt) => runner.run(clerk({ execute: () => 'found' }), prompt), {
      script: { ...script, guard: () => ({ text: 'Ok.', delay: 5 }) },
    });
  },
  'a handler for the cap': ({ run }) => {
    const options = { maxTurns: 1, errorHandlers: { maxTurns: () => ({ finalOutput: 'Too long.' }) } };
    return run((prompt) => runAgent(clerk({ execute: () => 'found' }), prompt, options), {
      script: { clerk: [call('search')] },
    });
  },
  'a state from before the run': async ({ run, forbid }) => {
    const tools = { search: { schema, execute: forbid('the stubbed tool'), needsApproval: true } };
    const handoffs = [{ name: 'clerk', tools, brain: () => call('search') }];
    const root = openAiAgents.build({ name: 'triage', handoffs, brain: () => ({ tool: 'transfer_to_clerk' }) });
    const { state, interruptions } = await runAgent(root, 'Go');
    state.approve(interruptions[0]);
    return run(() => runAgent(root, state), { script: { clerk: ['Done.'] }, tools: { search: () => 'stub' } });
  },
  "the vendor's tracing": ({ run, forbid }) => {
    const send = forbid("the vendor's tracing");
    setTracingDisabled(false);
    setTraceProcessors([{ onTraceStart: send, onTraceEnd: send, onSpanStart: send, onSpanEnd: send }]);
    const runner = new Runner({ tracingDisabled: false });
    return run((prompt) => runner.run(clerk({ execute: () => 'found' }), prompt), { script });
  },
};
