const { run } = require('agent-matchers');

const loaders = { import: (name) => import(name), require };

test.each(Object.keys(loaders))('the error names the flag where a team loads its framework by %s', async (how) => {
  const team = async () => loaders[how]('@deepagents/agent');
  await expect(run(team, 'Go')).rejects.toThrow('NODE_OPTIONS=--experimental-vm-modules');
});
