// What a reporter tells its workers, and how they send it secrets. It needs those to mask the failures of a runner's own
// assertions, but a runner may write records to disk. So they are encrypted, with a key that is only ever in memory.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { shared } from '../support/shared.ts';
import { decode, encode } from '../trace/codec.ts';
import type { Redaction } from '../trace/masking.ts';
import type { SecretSources } from '../trace/redaction.ts';
import { REPORTER_RULES } from '../trace/secrets.ts';

const CIPHER = 'aes-256-gcm';

const holder = (): { key: string } => shared('report-key', () => ({ key: randomBytes(32).toString('hex') }));
const key = (): Buffer => Buffer.from(holder().key, 'hex');

export function settingsForWorkers(redact: Redaction = []): string {
  return JSON.stringify({ key: holder().key, redact: encode(redact) });
}

export function applySettings(settings: string): void {
  const given = JSON.parse(settings);
  holder().key = given.key;
  Reflect.set(globalThis, REPORTER_RULES, decode(given.redact));
}

export function encryptSecrets(secrets: SecretSources): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, key(), nonce);
  const text = Buffer.concat([cipher.update(JSON.stringify(encode(secrets))), cipher.final()]);
  return [nonce, cipher.getAuthTag(), text].map((part) => part.toString('base64')).join('.');
}

/** A record from a shard's blob gives none, since its key is gone. That shard's reporter has masked the failures. */
export function decryptSecrets(encrypted = ''): SecretSources {
  const [nonce, tag, text] = encrypted.split('.').map((part) => Buffer.from(part, 'base64'));
  if (!nonce || !tag || !text) return {};
  try {
    const decipher = createDecipheriv(CIPHER, key(), nonce).setAuthTag(tag);
    return decode(JSON.parse(Buffer.concat([decipher.update(text), decipher.final()]).toString())) as SecretSources;
  } catch {
    return {};
  }
}
