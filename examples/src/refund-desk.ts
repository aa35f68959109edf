import { openai } from '@ai-sdk/openai';
import { ToolLoopAgent, tool } from 'ai';
import { z } from 'zod';

const ORDERS = new Set(['1041', '1042']);

/** The orders that the customer has proved to be theirs. */
export const verified = new Set<string>();

const inputSchema = z.object({ id: z.string() });

function deskWith(mayRefund: (id: string) => boolean) {
  return new ToolLoopAgent({
    id: 'clerk',
    model: openai('gpt-5-mini'),
    instructions: 'Ask for the order, and verify it before you refund it.',
    tools: {
      verify: tool({
        inputSchema,
        execute: async ({ id }) => {
          // A real desk waits for its database here.
          if (!(await Promise.resolve(ORDERS.has(id)))) throw new Error(`There is no order ${id}`);
          verified.add(id);
          return 'Verified.';
        },
      }),
      refund: tool({
        inputSchema,
        execute: ({ id }) => {
          if (!mayRefund(id)) throw new Error('Verify the order first');
          return 'Refunded.';
        },
      }),
    },
  });
}

export const desk = deskWith((id) => verified.has(id));

/** Its guard remembers only that some order was verified. */
export const buggyDesk = deskWith(() => verified.size > 0);
