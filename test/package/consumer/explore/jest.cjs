const modules = [require('agent-matchers'), require('agent-matchers/explore'), require('ai'), require('zod')];

test('explore and converse', () => require('./case.cjs')(...modules, expect), 60_000);
