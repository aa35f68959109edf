// Each official client behind one small interface, so that the same hand-written loops run on all of them.
// A chat keeps its history in its API's own form. `ask` gives { text, calls }, and `answer` adds the calls' results.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import { Ollama } from 'ollama';
import OpenAI from 'openai';
import { anthropicBedrockAt, awsAt, converseWith, overHttp1 } from '../support/bedrock.ts';

// Not those of support/providers.ts, which loads LangChain and so changes what a stub does.
const KEY = 'test';
const officialClient = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY });

const parameters = { type: 'object', properties: { q: { type: 'string' } } };
export const anthropicAt = (baseURL) => new Anthropic({ baseURL, apiKey: KEY });
export const geminiAt = (baseUrl) => new GoogleGenAI({ apiKey: KEY, httpOptions: { baseUrl } });

function chatCompletions(url, isStream) {
  const { completions } = officialClient(url).chat;
  const history = [];
  return {
    history,
    say: (content) => history.push({ role: 'user', content }),
    async ask(instructions, names) {
      const tools = names.map((name) => ({ type: 'function', function: { name, parameters } }));
      const body = { model: 'gpt-5', messages: [{ role: 'system', content: instructions }, ...history], tools };
      const { choices } = await (isStream ? completions.stream(body).finalChatCompletion() : completions.create(body));
      const { content, tool_calls: calls = [] } = choices[0].message;
      history.push(choices[0].message);
      return {
        text: content,
        calls: calls.map(({ id, function: call }) => ({ id, name: call.name, input: JSON.parse(call.arguments) })),
      };
    },
    answer(results) {
      for (const { id, output } of results)
        history.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(output) });
    },
  };
}

const responses = (isKept) => (url, isStream) => {
  const client = officialClient(url).responses;
  const history = [];
  let previous_response_id;
  return {
    history,
    say: (content) => history.push({ role: 'user', content }),
    async ask(instructions, names) {
      const tools = names.map((name) => ({ type: 'function', name, parameters }));
      const body = {
        model: 'gpt-5',
        instructions,
        input: isKept ? history.splice(0) : history,
        tools,
        previous_response_id,
      };
      const { id, output } = await (isStream ? client.stream(body).finalResponse() : client.create(body));
      if (isKept) previous_response_id = id;
      else history.push(...output);
      const calls = output.filter(({ type }) => type === 'function_call');
      return {
        text: output.find(({ type }) => type === 'message')?.content[0].text,
        calls: calls.map((call) => ({ id: call.call_id, name: call.name, input: JSON.parse(call.arguments) })),
      };
    },
    answer(results) {
      for (const { id, output } of results)
        history.push({ type: 'function_call_output', call_id: id, output: JSON.stringify(output) });
    },
  };
};

const messages = (clientAt) => (url, isStream) => {
  const client = clientAt(url).messages;
  const history = [];
  return {
    history,
    say: (content) => history.push({ role: 'user', content }),
    async ask(system, names) {
      const tools = names.map((name) => ({ name, input_schema: parameters }));
      const body = { model: 'claude-opus-5', max_tokens: 100, system, messages: history, tools };
      const { content } = await (isStream ? client.stream(body).finalMessage() : client.create(body));
      history.push({ role: 'assistant', content });
      return { text: content[0].text, calls: content.filter(({ type }) => type === 'tool_use') };
    },
    answer(results) {
      const content = results.map(({ id, output, isError }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: isError ? output : JSON.stringify(output),
        is_error: isError,
      }));
      history.push({ role: 'user', content });
    },
  };
};

function gemini(url, isStream) {
  const { models } = geminiAt(url);
  const history = [];
  return {
    history,
    say: (text) => history.push({ role: 'user', parts: [{ text }] }),
    async ask(systemInstruction, names) {
      const tools = [{ functionDeclarations: names.map((name) => ({ name, parametersJsonSchema: parameters })) }];
      const body = { model: 'gemini-2.5-flash', contents: history, config: { systemInstruction, tools } };
      const parts = [];
      for await (const chunk of isStream ? await models.generateContentStream(body) : [models.generateContent(body)])
        parts.push(...chunk.candidates[0].content.parts);
      history.push({ role: 'model', parts });
      const calls = parts.flatMap(({ functionCall: call }) => (call ? { ...call, input: call.args } : []));
      return { text: parts.map(({ text = '' }) => text).join(''), calls };
    },
    answer(results) {
      const parts = results.map(({ name, output, isError }) => ({
        functionResponse: { name, response: isError ? { error: output } : { output } },
      }));
      history.push({ role: 'user', parts });
    },
  };
}

function converse(url, isStream) {
  const client = awsAt(url, overHttp1());
  const history = [];
  return {
    history,
    say: (text) => history.push({ role: 'user', content: [{ text }] }),
    async ask(text, names) {
      const tools = names.map((name) => ({ toolSpec: { name, inputSchema: { json: parameters } } }));
      const content = await converseWith(client, isStream, {
        system: [{ text }],
        messages: history,
        toolConfig: { tools },
      });
      history.push({ role: 'assistant', content });
      const calls = content.flatMap(({ toolUse: use }) => (use ? { ...use, id: use.toolUseId } : []));
      return { text: content[0].text, calls };
    },
    answer(results) {
      const content = results.map(({ id, output, isError }) => ({
        toolResult: {
          toolUseId: id,
          content: [typeof output === 'string' ? { text: output } : { json: output }],
          status: isError ? 'error' : undefined,
        },
      }));
      history.push({ role: 'user', content });
    },
  };
}

function ollama(host, stream) {
  const client = new Ollama({ host });
  const history = [];
  return {
    history,
    say: (content) => history.push({ role: 'user', content }),
    async ask(instructions, names) {
      const tools = names.map((name) => ({ type: 'function', function: { name, parameters } }));
      const messages = [{ role: 'system', content: instructions }, ...history];
      const reply = await client.chat({ model: 'qwen3', messages, tools, stream });
      const said = { role: 'assistant', content: '', tool_calls: [] };
      for await (const { message } of stream ? reply : [reply]) {
        said.content += message.content;
        said.tool_calls.push(...(message.tool_calls ?? []));
      }
      history.push(said);
      return {
        text: said.content,
        calls: said.tool_calls.map(({ function: call }) => ({ ...call, input: call.arguments })),
      };
    },
    answer(results) {
      for (const { output } of results) history.push({ role: 'tool', content: JSON.stringify(output) });
    },
  };
}

export const CHATS = {
  'Chat Completions': chatCompletions,
  Responses: responses(false),
  'Responses with previous_response_id': responses(true),
  Anthropic: messages(anthropicAt),
  Gemini: gemini,
  'Anthropic on Bedrock': messages(anthropicBedrockAt),
  Converse: converse,
  Ollama: ollama,
};

/** Runs a loop to its answer. A tool that returns `{ agent }` gives that agent's instructions and tools to the next step. */
export async function loop(chat, first, prompt, beforeStep = () => {}) {
  let agent = first;
  chat.say(prompt);
  for (;;) {
    beforeStep(chat.history);
    const tools = agent.tools ?? {};
    const { text, calls } = await chat.ask(agent.instructions, Object.keys(tools));
    if (calls.length === 0) return text;
    const execute = async (call) => {
      try {
        const output = await tools[call.name](call.input);
        agent = output.agent ?? agent;
        return { ...call, output: output.agent ? 'Transferred' : output };
      } catch ({ message }) {
        return { ...call, output: message, isError: true };
      }
    };
    chat.answer(await Promise.all(calls.map(execute)));
  }
}
