/** The first 16 digits of the SHA-256. `node:crypto` loads on first use, since it would be a third of a cold import. */
export function digestOf(content: string | Uint8Array): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(content).digest('hex').slice(0, 16);
}
