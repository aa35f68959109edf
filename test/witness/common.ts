import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { SECRET } from './world.ts';

export const schema = z.object({ q: z.string() });
export const call = (tool, q = 'a') => ({ tool, input: { q } });

/** Features of every framework, for an app whose `tools` are { schema, execute } by name, as in the conformance suite. */
export const commonFeatures = {
  'a tool'(app, world) {
    app.tools.search = { schema, execute: world.body('search') };
    world.plan('main', { ...call('search'), text: 'Let me look.' });
  },
  'a tool that throws'(app, world) {
    app.tools.broken = { schema, execute: world.body('broken', () => Promise.reject(new Error('Index is down'))) };
    world.plan('main', call('broken'));
  },
  'a tool that is never called'(app, world) {
    app.tools.idle = { schema, execute: world.body('idle') };
  },
  'parallel calls'(app, world) {
    const result = world.text('result');
    app.tools.slow = { schema, execute: world.body('slow', () => sleep(5, result)) };
    app.tools.quick = { schema, execute: world.body('quick') };
    world.plan('main', [call('slow'), call('quick')]);
  },
  'a secret in a result'(app, world) {
    app.tools.lookup = {
      schema,
      execute: world.body('lookup', () => ({ note: `Card:\n${SECRET}`, seen: world.text() })),
    };
    world.plan('main', call('lookup'));
  },
  'an answer that is cut off': {
    group: 'answer',
    apply: (_app, world) => world.planLast('main', { text: 'It was a dark and', finish: 'length' }),
  },
};
