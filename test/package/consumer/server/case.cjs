// A child of the run, and one that goes by serveModels(). That server is left open, and the runner must still exit.
const { execFile } = require('node:child_process');
const { promisify } = require('node:util');

const APP = `
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });
  fetch('http://127.0.0.1:9/v1/chat/completions', { method: 'POST', body })
    .then((response) => response.json())
    .then(({ choices }) => process.stdout.write(choices[0].message.content));`;

module.exports = async ({ run }, { serveModels }) => {
  const texts = [];
  for (const env of [{}, (await serveModels()).env]) {
    const team = async () => (await promisify(execFile)(process.execPath, ['-e', APP], { env })).stdout;
    const { text, steps } = await run(team, 'Hi', { script: { agent: ['Done.'] } });
    texts.push(`${text} ${steps.length}`);
  }
  return texts;
};
