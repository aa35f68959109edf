import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { createHandoffTool, createSwarm } from '@langchain/langgraph-swarm';
import { ChatOpenAI } from '@langchain/openai';
import { tool } from 'langchain';
import { z } from 'zod';

const llm = new ChatOpenAI('gpt-5-mini');

const bookHotel = tool(({ city }) => `Booked a room in ${city}.`, {
  name: 'book_hotel',
  description: 'Books a room.',
  schema: z.object({ city: z.string() }),
});

const flights = createReactAgent({ name: 'flights', llm, tools: [createHandoffTool({ agentName: 'hotels' })] });
const hotels = createReactAgent({
  name: 'hotels',
  llm,
  tools: [bookHotel, createHandoffTool({ agentName: 'flights' })],
});

export const travelDesk = createSwarm({
  agents: [flights, hotels],
  defaultActiveAgent: 'flights',
}).compile();
