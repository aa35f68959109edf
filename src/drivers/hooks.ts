import { watchAiSdk } from './ai-sdk/telemetry.ts';
import { deepAgentsDialect } from './deepagents/dialect.ts';

/** Makes every framework visible, since any team may call an agent of any other. Loads none of them. */
export function installHooks(): void {
  watchAiSdk(deepAgentsDialect);
}
