// Finds the Bedrock clients that the app has loaded, and hooks them.
import { createRequire } from 'node:module';
import { onRequired } from '../../patches/module-loaded.ts';
import { likelySession } from '../../session/lost-context.ts';
import { intercept } from '../../support/intercept.ts';
import { fileOf } from '../../support/locate.ts';
import { Peer } from '../../support/peer.ts';
import { required } from '../../support/required.ts';
import type { Fields } from '../../trace/values.ts';
import { needsNoCredentials } from '../placeholder-keys.ts';
import { hookAwsCommands } from './aws-client.ts';

const AWS_CLIENT = '@aws-sdk/client-bedrock-runtime';
const ANTHROPIC_CLIENT = '@anthropic-ai/bedrock-sdk';
/** In Node.js the AWS SDK has only a CommonJS build, so `require.cache` lists every copy that has been loaded. */
const AWS_CLIENT_FILE = /client-bedrock-runtime[\\/]dist-cjs[\\/]index\.js$/;

const hookedCopies = new WeakSet<object>();
/** The main file of each copy of the AWS client, and whether Anthropic's client is installed, which loads one. */
let installed: { awsFiles: string[]; hasAnthropic: boolean } | undefined;

const anthropicClient = new Peer<Fields>(ANTHROPIC_CLIENT, ({ AnthropicBedrock, AnthropicBedrockMantle }) => {
  for (const client of [AnthropicBedrock, AnthropicBedrockMantle])
    intercept<object>(Object(Object(client).prototype), 'prepareOptions', (proceed, args, self) => {
      skipAuthOffline(self);
      return proceed(...args);
    });
});

/** Turns on the client's own option `skipAuth`, but only as seen from a run that sends nothing. */
function skipAuthOffline(client: object): void {
  const descriptor = Object.getOwnPropertyDescriptor(client, 'skipAuth');
  if (!descriptor?.writable || !needsNoCredentials()) return;
  let appValue: unknown = descriptor.value;
  Object.defineProperty(client, 'skipAuth', {
    get: () => appValue || needsNoCredentials(),
    set(value: unknown): void {
      appValue = value;
    },
  });
}

/** Call this before each run. Gives a promise only where there is something to wait for. */
export function hookBedrockClients(): Promise<void> | undefined {
  installed ??= { awsFiles: findAwsClients(), hasAnthropic: fileOf(ANTHROPIC_CLIENT) !== '' };
  let isLoaded = false;
  for (const file of installed.awsFiles) {
    // Jest cannot tell us when the app loads a module, so there it is loaded now.
    if (!required().cache[file]?.loaded && onRequired(file, hookWhileLoading)) continue;
    try {
      hookCopy(required()(file));
      isLoaded = true;
    } catch {
      // If we cannot load this copy, neither can the app.
      installed.awsFiles = installed.awsFiles.filter((other) => other !== file);
    }
  }
  return isLoaded && installed.hasAnthropic ? anthropicClient.hook() : undefined;
}

function hookCopy(exported: Fields): void {
  if (!hookedCopies.has(exported)) hookAwsCommands(exported);
  hookedCopies.add(exported);
}

function hookWhileLoading(exported: Fields): void {
  hookCopy(exported);
  if (!installed?.hasAnthropic) return;
  // Anthropic's client may be what is loading this copy. It has loaded by the next microtask, and has sent nothing.
  Promise.resolve().then(() => {
    if (!likelySession()) return undefined;
    anthropicClient.hookNow('import');
    return anthropicClient.hook();
  });
}

/** The copies that are loaded, the app's own, and those of the packages that build on it. */
function findAwsClients(): string[] {
  const nested = ['@langchain/aws', ANTHROPIC_CLIENT].map(fileOf).map((user) => {
    try {
      return createRequire(user).resolve(AWS_CLIENT);
    } catch {
      return '';
    }
  });
  const files = [...Object.keys(required().cache), fileOf(AWS_CLIENT), ...nested];
  return [...new Set(files.filter((file) => AWS_CLIENT_FILE.test(file)))];
}
