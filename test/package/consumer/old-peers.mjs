// An app may hold versions of our optional peers that we cannot drive. A run that does not use them still works.
import { run } from 'agent-matchers';

const ask = async (content) => {
  const body = JSON.stringify({ model: 'gpt-5', messages: [{ role: 'user', content }] });
  const response = await fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body });
  return (await response.json()).choices[0].message.content;
};
console.log((await run(ask, 'Hi', { script: { agent: ['Done.'] } })).text);
