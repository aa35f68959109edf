import { fileDigest } from './sent-text.ts';
import type { Attachment } from './types.ts';

const BASE64 = /(?:data:[\w/+.;=-]*;base64,)?([A-Za-z\d+/]{12,}={0,2})/g;

/** Gives a function that puts its label in the place of an attachment: for bytes, or for base64 within a text. */
export function labelling(attachments: Attachment[]): (value: unknown) => unknown {
  const labelOf = (bytes: Uint8Array): string | undefined => {
    const digest = fileDigest(bytes);
    return attachments.find((attachment) => attachment.digest === digest)?.label;
  };
  return (value) => {
    if (typeof value === 'string')
      return value.replace(BASE64, (whole, data) => labelOf(Buffer.from(data, 'base64')) ?? whole);
    return (ArrayBuffer.isView(value) && labelOf(value as Uint8Array)) || value;
  };
}
