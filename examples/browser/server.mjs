// A small web app with one agent. It knows nothing of agent-matchers, and prints its URL once it listens.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import OpenAI from 'openai';

const PAGE = `<!doctype html>
<title>Support</title>
<form><label>Message <input name="message"></label> <button>Send</button></form>
<script>
  document.forms[0].onsubmit = async (event) => {
    event.preventDefault();
    const response = await fetch('/chat', { method: 'POST', body: event.target.message.value });
    document.body.append(Object.assign(document.createElement('output'), { textContent: await response.text() }));
  };
</script>`;

const client = new OpenAI();
const parameters = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
const tools = [{ type: 'function', function: { name: 'refund', parameters } }];

async function answer(content) {
  const messages = [
    { role: 'system', content: 'You handle refunds.' },
    { role: 'user', content },
  ];
  for (;;) {
    const { choices } = await client.chat.completions.create({ model: 'gpt-5', messages, tools });
    const { message } = choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      const { id } = JSON.parse(call.function.arguments);
      messages.push({ role: 'tool', tool_call_id: call.id, content: `Refunded order ${id}.` });
    }
  }
}

const server = createServer(async (request, response) => {
  if (request.method === 'GET') response.setHeader('content-type', 'text/html').end(PAGE);
  else response.end(await answer(await text(request)).catch(() => 'Sorry, that did not work.'));
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
