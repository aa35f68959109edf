// A model may make up a secret, as the password of a new account. A cassette holds a substitute, which tools accept in its place.
import { digestOf } from '../trace/digest.ts';

/** A test for each kind of character, and what stands for it. Symbols that are safe in a token stand only for their like. */
const KINDS: [RegExp, string][] = [
  [/\p{Ll}|\p{Lo}/u, 'bcdfghjkmnpqrtvw'],
  [/\d/, '23456789'],
  [/\p{Lu}/u, 'BCDFGHJKMNPQRTVW'],
  [/[_-]/, '-_'],
  [/[^\p{L}\d\s_-]/u, '!*'],
];

/** Has the secret's length and kinds of character, and nothing else of it. Another `seed` gives another substitute. */
export function substituteFor(secret: string, seed: number): string {
  const alphabets = KINDS.flatMap(([test, alphabet]) => (test.test(secret) ? alphabet : []));
  return Array.from({ length: secret.length }, (_, index) => {
    const alphabet = alphabets[index] ?? alphabets[index % 2] ?? alphabets[0] ?? ' ';
    return alphabet.charAt(Number.parseInt(digestOf(`${seed} ${index}`).slice(0, 2), 16) % alphabet.length);
  }).join('');
}
