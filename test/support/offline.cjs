const { Socket } = require('node:net');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

// Importing @deepagents/agent creates a config folder, which would otherwise land in the home folder.
process.env.XDG_CONFIG_HOME = join(tmpdir(), `agent-matchers-config-${process.env.VITEST_POOL_ID ?? 0}`);
for (const [name, value] of Object.entries(process.env)) {
  if (value.startsWith('placeholder-for-')) continue;
  if (/^(LANGSMITH|LANGCHAIN|AWS)_|_API_KEY$|^(https?|all)_proxy$/i.test(name)) delete process.env[name];
}
// The AWS SDK must find neither the developer's profiles nor a machine's role.
process.env.AWS_CONFIG_FILE = process.env.AWS_SHARED_CREDENTIALS_FILE = join(
  process.env.XDG_CONFIG_HOME,
  'no-aws-file',
);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.OPENAI_AGENTS_DISABLE_TRACING = '1';
process.env.MASTRA_TELEMETRY_DISABLED = '1';
process.env.MASTRA_OFFLINE = '1';
// For the examples and the docs, which build their providers as an app does.
process.env.OPENAI_BASE_URL = 'http://127.0.0.1:9/v1';

// `fetch` and `node:http` both end up here, before any name is looked up.
const connect = Socket.prototype.connect;
Socket.prototype.connect = function (...args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const host = (typeof first === 'object' ? first.host : typeof second === 'string' && second) || 'localhost';
  if (!['localhost', '127.0.0.1', '::1'].includes(host)) throw new Error(`Tests may only reach loopback, not ${host}`);
  return connect.apply(this, args);
};
