import { describeScenarios } from 'agent-matchers/scenarios';
import { contentTeam } from '../src/content-team.ts';

describeScenarios('examples/scenarios/*.yaml', {
  team: contentTeam,
  tools: { search: () => ['Sea otters sleep in rafts.'] },
});
