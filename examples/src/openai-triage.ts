import { Agent, run } from '@openai/agents';
import { z } from 'zod';

const screener = new Agent({
  name: 'Screener',
  instructions: 'Say whether the message is about our product.',
  outputType: z.object({ isOnTopic: z.boolean() }),
});

export const triage = new Agent({
  name: 'Triage',
  instructions: 'Send each message to the right colleague.',
  handoffs: [new Agent({ name: 'Billing', instructions: 'Answer questions on invoices.' })],
  inputGuardrails: [
    {
      name: 'on topic',
      runInParallel: false,
      async execute({ input }) {
        const { finalOutput } = await run(screener, input);
        return { tripwireTriggered: !finalOutput?.isOnTopic, outputInfo: finalOutput };
      },
    },
  ],
});
