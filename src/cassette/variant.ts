// One test may be recorded under several settings, such as a variable that chooses its prompt. A request does not show
// whether it differs by a setting or by an edit, so each recording notes the settings that it was made under.

import { isSecretName } from '../trace/credentials.ts';
import { digestOf } from '../trace/digest.ts';
import { asText } from '../trace/print.ts';
import { at } from '../trace/values.ts';
import type { RequestEntry } from './file.ts';

/** Variables of the shell, the runner and CI, and values that change between sessions: paths, addresses, ports and ids. */
const SYSTEM_NAME =
  /^(_|npm_|NODE_(?!ENV)|VITEST|JEST|AGENT_(RECORD|MATCHERS)|GITHUB_|RUNNER_|XDG_|SSH_|LC_|TERM|TMUX)|COLOR|^(CI|TZ|LANG|SHLVL|USER|LOGNAME|HOSTNAME|LINES|COLUMNS|PATH|FORCE_TTY)$/i;
const SESSION_VALUE = /^([a-z]:)?[\\/]|:\/\/|\d{4}|[\da-f]{12}/i;
const DIGITS_PER_SETTING = 3;

/** The variables that may choose a variant, and what the runner says of its project. */
export function currentSettings(project: unknown): string[] {
  const variables = Object.entries(process.env).filter(
    ([name, value = '']) => !SYSTEM_NAME.test(name) && !isSecretName(name) && !SESSION_VALUE.test(value),
  );
  return [...variables, project].map((setting) => digestOf(asText(setting))).sort();
}

/** A digest of the models and settings. A few digits for each setting follow, for `likeness`. */
export function variantOf(requests: RequestEntry[], settings: string[]): string {
  // Gemini, Bedrock and the gateway name the model near the end of the path.
  const models = requests.map(({ request }) => asText(request.body.model ?? request.path.split('/').slice(-2)));
  return `${digestOf(String([...new Set(models)].sort().concat(settings))).slice(0, 8)}.${settings.map(brief).join('')}`;
}

/** Is highest for the variant with these very settings. Another machine shares only some with any of them. */
export function likeness(variant: string, settings: string[]): number {
  const recorded = variant.split('.')[1]?.match(new RegExp(`.{${DIGITS_PER_SETTING}}`, 'g')) ?? [];
  const current = new Set(settings.map(brief));
  return recorded.reduce((sum, setting) => sum + (current.has(setting) ? 1 : -1), 0);
}

/** A request without the model's earlier replies and what follows them, which differ between any two recordings. */
export function openingOf(request: RequestEntry['request']): unknown {
  const isGiven = (message: unknown): boolean => /^(system|developer|user)$/.test(String(at(message, 'role')));
  const fields = Object.entries(request.body).map(([key, value]) => {
    const end = Array.isArray(value) && isGiven(value[0]) ? value.findIndex((message) => !isGiven(message)) : -1;
    return [key, end < 0 ? value : (value as unknown[]).slice(0, end)];
  });
  return { ...request, body: Object.fromEntries(fields) };
}

const brief = (setting: string): string => setting.slice(0, DIGITS_PER_SETTING);
