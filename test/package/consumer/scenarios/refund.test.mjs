import { describeScenarios } from 'agent-matchers/scenarios';
import { system } from '../system.cjs';

describeScenarios('scenarios/*.yaml', { team: system });
