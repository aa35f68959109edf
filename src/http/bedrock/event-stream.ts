// Bedrock frames its streams in binary. Here those frames become events, which a cassette stores as readable JSON, and back.
import type { EventStreamCodec } from '@smithy/eventstream-codec';
import type { WireEvent } from '../../session/replayer.ts';
import { required } from '../../support/required.ts';
import { asText } from '../../trace/print.ts';
import { at, isObject, jsonIn } from '../../trace/values.ts';

export const AWS_EVENTS_TYPE = 'application/vnd.amazon.eventstream';
/** The event that holds one of the model's own events, in base64. */
const CHUNK = 'chunk';

let codec: EventStreamCodec | undefined;

function loadCodec(): EventStreamCodec {
  codec ??= new (required()('@smithy/eventstream-codec').EventStreamCodec as typeof EventStreamCodec)(
    (bytes) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  );
  return codec;
}

/** An exception that the API declares has JSON data. Any other error has a code and a text. */
function kindOf({ event = '', data }: WireEvent): 'event' | 'exception' | 'error' {
  if (data) return event.endsWith('Exception') ? 'exception' : 'event';
  return event === CHUNK ? 'event' : 'error';
}

/** The failure with which Bedrock has ended a stream, if it has. */
export function awsFailureIn(events: WireEvent[] = []): string | undefined {
  const failed = events.find((event) => kindOf(event) !== 'event');
  return failed && `${failed.event}: ${asText(failed.data?.message ?? failed.data ?? failed.text)}`;
}

export function encodeAwsEvents(events: WireEvent[]): Buffer {
  const frames = events.map((given) => {
    const { event = '', data, text = JSON.stringify(data) } = given;
    const kind = kindOf(given);
    const named =
      kind === 'error'
        ? { ':error-code': event, ':error-message': text }
        : { [`:${kind}-type`]: event, ':content-type': 'application/json' };
    const headers = Object.entries({ ':message-type': kind, ...named }).map(([name, value]) => [
      name,
      { type: 'string', value },
    ]);
    const payload = event === CHUNK ? JSON.stringify({ bytes: Buffer.from(text).toString('base64') }) : text;
    return loadCodec().encode({
      headers: Object.fromEntries(headers),
      body: Buffer.from(kind === 'error' ? '' : payload),
    });
  });
  return Buffer.concat(frames);
}

/** The events of all whole frames. A damaged frame ends the list with an error, as it ends a client's reading. */
export function decodeAwsEvents(bytes: Buffer): WireEvent[] {
  const events: WireEvent[] = [];
  let rest = bytes;
  try {
    // A frame starts with its own length.
    while (rest.length >= 4 && rest.length >= rest.readUInt32BE()) {
      events.push(eventIn(rest.subarray(0, rest.readUInt32BE())));
      rest = rest.subarray(rest.readUInt32BE());
    }
  } catch {
    events.push({ event: 'Error', text: 'The stream has a damaged frame' });
  }
  return events;
}

function eventIn(frame: Buffer): WireEvent {
  const { headers, body } = loadCodec().decode(frame);
  const header = (name: string): string => String(headers[`:${name}`]?.value ?? '');
  const kind = header('message-type');
  if (kind === 'error') return { event: header('error-code'), text: header('error-message') };
  const event = header(`${kind}-type`);
  const payload = jsonIn(Buffer.from(body).toString());
  if (event !== CHUNK) {
    // `p` is padding of a random length.
    const { p: _padding, ...data } = isObject(payload) ? payload : {};
    return { event, data };
  }
  const text = Buffer.from(String(at(payload, 'bytes')), 'base64').toString();
  const data = jsonIn(text);
  return isObject(data) ? { event, data } : { event, text };
}
