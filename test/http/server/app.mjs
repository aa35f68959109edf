// A loop on a provider's client, which takes all its settings from its environment. It answers each line of its input.
import { createInterface } from 'node:readline';
import OpenAI from 'openai';

const client = new OpenAI({ baseURL: process.env.APP_BASE_URL, maxRetries: 0 });
const tools = [{ type: 'function', function: { name: 'refund', parameters: { type: 'object' } } }];

async function answer(content) {
  const messages = [{ role: 'user', content }];
  for (;;) {
    const { message } = (
      await client.chat.completions.stream({ model: 'gpt-5', messages, tools }).finalChatCompletion()
    ).choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(
      message,
      ...message.tool_calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'Refunded.' })),
    );
  }
}

for await (const line of createInterface(process.stdin))
  console.log(await answer(line).catch(({ message }) => message));
