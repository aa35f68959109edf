const { run } = require('agent-matchers');

require('./cases.cjs')(globalThis, run, require);
