import OpenAI from 'openai';

interface Role {
  instructions: string;
  tools: Record<string, (input: { id: string }) => string | Role>;
}

const billing: Role = {
  instructions: 'You handle invoices and refunds.',
  tools: { refund: ({ id }) => `Order ${id} was refunded.` },
};
const triage: Role = { instructions: 'You route requests.', tools: { to_billing: () => billing } };

const parameters = { type: 'object', properties: { id: { type: 'string' } } };

/** A support desk without a framework. A tool that returns a role hands the conversation to it. */
export async function answer(question: string): Promise<string> {
  const client = new OpenAI();
  const history: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: question }];
  let role = triage;
  for (let step = 0; step < 10; step++) {
    const { instructions, tools } = role;
    const { choices } = await client.chat.completions.create({
      model: 'gpt-5',
      messages: [{ role: 'system', content: instructions }, ...history],
      tools: Object.keys(tools).map((name) => ({ type: 'function', function: { name, parameters } })),
    });
    const message = choices[0]?.message;
    if (!message?.tool_calls) return message?.content ?? '';
    history.push(message);
    for (const call of message.tool_calls.filter((other) => other.type === 'function')) {
      const result = tools[call.function.name]?.(JSON.parse(call.function.arguments)) ?? 'There is no such tool.';
      if (typeof result !== 'string') role = result;
      history.push({
        role: 'tool',
        tool_call_id: call.id,
        content: typeof result === 'string' ? result : 'Transferred.',
      });
    }
  }
  throw new Error('The desk took too many steps');
}
