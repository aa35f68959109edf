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

/** The main file of each installed CommonJS build: the copies of the AWS client, and Anthropic's client. */
let installed: { awsFiles: string[]; anthropicFile: string } | undefined;
const hookedCopies = new WeakSet<object>();
const unloadableFiles = new Set<string>();
/** For its ESM build, which is in no cache that we can read. Loading it loads the AWS client, which is our sign. */
const anthropicClient = new Peer<Fields>(ANTHROPIC_CLIENT, hookAnthropicClients);

/** Call this before each run. Gives a promise only where there is something to wait for. */
export function hookBedrockClients(): Promise<void> | undefined {
  installed ??= { awsFiles: findAwsClients(), anthropicFile: fileOf(ANTHROPIC_CLIENT) };
  const loaded = installed.awsFiles.filter((file) => hookOnceLoaded(file, hookAwsCopy));
  if (installed.anthropicFile === '') return undefined;
  hookOnceLoaded(installed.anthropicFile, hookAnthropicClients);
  return loaded.length > 0 ? anthropicClient.hook() : undefined;
}

/** Hooks a CommonJS file now, and returns true, or else as the app loads it. Jest cannot tell us that moment, so there we load it. */
function hookOnceLoaded(file: string, hook: (exported: Fields) => void): boolean {
  if (unloadableFiles.has(file) || (!required().cache[file]?.loaded && onRequired(file, hook))) return false;
  try {
    hook(required()(file));
    return true;
  } catch {
    // If we cannot load this file, neither can the app.
    unloadableFiles.add(file);
    return false;
  }
}

function hookAwsCopy(exported: Fields): void {
  if (hookedCopies.has(exported)) return;
  hookedCopies.add(exported);
  hookAwsCommands(exported);
  // A run may be importing Anthropic's client. That has loaded by the next microtask, and has sent nothing yet.
  if (installed?.anthropicFile && likelySession()) Promise.resolve().then(() => anthropicClient.hookNow('import'));
}

function hookAnthropicClients({ AnthropicBedrock, AnthropicBedrockMantle }: Fields): void {
  for (const client of [AnthropicBedrock, AnthropicBedrockMantle])
    intercept<object>(Object(Object(client).prototype), 'prepareOptions', (proceed, args, self) => {
      skipAuthOffline(self);
      return proceed(...args);
    });
}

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
