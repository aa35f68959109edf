const { describeScenarios } = require('agent-matchers/scenarios');
const { system } = require('../system.cjs');

describeScenarios('scenarios/*.yaml', { team: system });
