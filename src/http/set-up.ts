import { watchAiSdk } from '../patches/object-prototype.ts';
import { guardChildren } from './children.ts';
import { interceptFetch } from './intercept-fetch.ts';

/**
 * Installs the patches that must come before the app's imports: some clients keep the `fetch` that they are built with,
 * CommonJS modules keep `Worker`, and the AI SDK shows itself best as it loads. Each runner's set-up entry calls this.
 */
export function setUpProcess(): void {
  interceptFetch();
  guardChildren();
  watchAiSdk();
}
