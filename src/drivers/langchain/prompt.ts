import { spokenText } from '../../trace/message-text.ts';
import type { PromptMessage, PromptPart } from '../kit/prompt.ts';
import { fileOfPart, portableParts, resultOfPart } from '../kit/prompt-parts.ts';

/** A message of a test's prompt, in a form that LangChain makes its own messages of. */
export function messagesFor(message: PromptMessage): object[] {
  const { role, content } = message;
  if (typeof content === 'string') return [{ role, content }];
  const parts = portableParts(message, 'LangChain');
  if (role === 'user') return [{ role, content: parts.map(blockOf) }];
  if (role === 'assistant') {
    const tool_calls = parts
      .filter((part) => part.type === 'tool-call')
      .map(({ toolCallId: id, toolName: name, input }) => ({ type: 'tool_call', id, name, args: input }));
    return [{ role, content: spokenText(parts), tool_calls }];
  }
  return parts.flatMap((part) => {
    if (part.type !== 'tool-result') return [];
    const { text, isError } = resultOfPart(part);
    return {
      role,
      content: text,
      tool_call_id: part.toolCallId,
      name: part.toolName,
      status: isError ? 'error' : 'success',
    };
  });
}

/** These are the forms that the packages of OpenAI, Anthropic and Google all convert. */
function blockOf(part: PromptPart): object {
  if (part.type !== 'image' && part.type !== 'file') return { type: 'text', text: spokenText([part]) };
  const { url, mediaType: mime_type, bytes } = fileOfPart(part);
  if (part.type === 'image' || mime_type.startsWith('image')) return { type: 'image_url', image_url: { url } };
  const source = bytes ? { source_type: 'base64', data: bytes.toString('base64') } : { source_type: 'url', url };
  return {
    type: mime_type.startsWith('audio') ? 'audio' : 'file',
    mime_type,
    ...source,
    metadata: { filename: part.filename ?? 'file' },
  };
}
