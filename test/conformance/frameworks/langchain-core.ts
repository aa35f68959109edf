// What the fixtures need of @langchain/core alone, in forms that every release from 0.2 on has.
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage, AIMessageChunk } from '@langchain/core/messages';
import { ChatGenerationChunk } from '@langchain/core/outputs';
import { tool } from '@langchain/core/tools';
import { callId, unreachable } from './brain.ts';

export class OwnChatModel extends BaseChatModel {
  #brain;

  constructor(brain = unreachable) {
    super({});
    this.#brain = brain;
  }

  _llmType() {
    return 'own';
  }

  bindTools(tools, options) {
    return (this.bind ?? this.withConfig).call(this, { tools, ...options });
  }

  async #reply(messages) {
    const reply = await this.#brain(messages.filter((message) => message._getType() === 'tool').length);
    const usage_metadata = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
    if (typeof reply === 'string') return { content: reply, usage_metadata };
    return { content: '', tool_calls: [{ id: callId(), name: reply.tool, args: reply.input ?? {} }], usage_metadata };
  }

  async _generate(messages) {
    const fields = await this.#reply(messages);
    return { generations: [{ text: fields.content, message: new AIMessage(fields) }] };
  }

  async *_streamResponseChunks(messages) {
    const { tool_calls = [], ...fields } = await this.#reply(messages);
    const tool_call_chunks = tool_calls.map((call, index) => ({ ...call, index, args: JSON.stringify(call.args) }));
    yield new ChatGenerationChunk({
      text: fields.content,
      message: new AIMessageChunk({ ...fields, tool_call_chunks }),
    });
  }
}

export const toolsOf = (tools = {}) =>
  Object.entries(tools).map(([name, { schema, execute }]) =>
    tool((input) => execute(input), { name, description: name, schema, verboseParsingErrors: true }),
  );

export function capped(team, { maxSteps }) {
  const config = maxSteps && { recursionLimit: maxSteps * 2 };
  if (config && team.withConfig) return team.withConfig(config);
  // The agent of `langchain` 1.0 has no `withConfig`.
  if (config) team.graph.config = config;
  return team;
}

export const ask = async (agent, content) =>
  (await agent.invoke({ messages: [{ role: 'user', content }] })).messages.at(-1).content;
