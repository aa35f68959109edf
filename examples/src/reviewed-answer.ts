import { Annotation, END, interrupt, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI, OpenAIEmbeddings } from '@langchain/openai';

const POLICIES = ['Refunds are paid within 14 days.', 'Parcels ship on weekdays.', 'Gift cards never expire.'];

const State = Annotation.Root({
  question: Annotation<string>(),
  source: Annotation<string>(),
  draft: Annotation<string>(),
  feedback: Annotation<string | undefined>(),
});
type State = typeof State.State;

async function retrieve({ question }: State): Promise<Partial<State>> {
  const [asked = [], ...vectors] = await new OpenAIEmbeddings().embedDocuments([question, ...POLICIES]);
  const scores = vectors.map((vector) => vector.reduce((sum, value, index) => sum + value * (asked[index] ?? 0), 0));
  return { source: POLICIES[scores.indexOf(Math.max(...scores))] };
}

async function write({ question, source, feedback }: State): Promise<Partial<State>> {
  const prompt = [`Answer from this source alone: ${source}`, question, feedback ?? ''].join('\n');
  return { draft: (await new ChatOpenAI({ model: 'gpt-5-mini' }).invoke(prompt)).text };
}

function review({ draft }: State): Partial<State> {
  const answer: true | string = interrupt({ draft });
  return { feedback: answer === true ? undefined : answer };
}

// It has no checkpointer, since LangGraph's server supplies one.
export const reviewedAnswer = new StateGraph(State)
  .addNode({ retrieve, write, review })
  .addEdge(START, 'retrieve')
  .addEdge('retrieve', 'write')
  .addEdge('write', 'review')
  .addConditionalEdges('review', ({ feedback }) => (feedback ? 'write' : END), ['write', END])
  .compile();
