import * as swarm from '@langchain/langgraph-swarm';
import { reactSwarm } from '../../conformance/frameworks/langgraph.ts';
import { conformance } from '../../conformance/suite.ts';

conformance(reactSwarm(swarm));
