const agents = require('./agents.cjs');

const start = (name) => agents[name].build(...agents[name].modules.map((module) => require(module)))();
for (const [name, body] of require('./cases.cjs')(require('agent-matchers'), start, { isCommonJs: true }))
  test(name, body, 100_000);
