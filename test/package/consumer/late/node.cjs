const { test } = require('node:test');
const agents = require('./agents.cjs');

const start = (name) => agents[name].build(...agents[name].modules.map((module) => require(module)))();
for (const [name, body] of require('./cases.cjs')(require('agent-matchers'), start)) test(name, body);
