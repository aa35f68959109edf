// Times bare calls on request, in a process that never loads agent-matchers.
import { LOOPS } from './loops.mjs';
import { time } from './sampling.mjs';

const { bare } = await LOOPS[process.argv[2]](3);
process.on('message', async (calls) => process.send(await time(bare, calls)));
process.send('ready');
