export async function bash({ q }) {
  throw new Error(`The real shell ran ${q}`);
}
