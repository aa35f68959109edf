import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { MARKER } from './world.ts';

const ANY_AGENT = /./;
/** The fields of a request that define tools and formats, and are no part of a prompt. */
const DEFINITIONS = ['tools', 'response_format', 'text', 'output_config', 'output_format', 'generationConfig'];

/** The calls that the logs show. A body that is run again after it failed, with no model call between, is one call. */
function callsIn({ bodies }) {
  const isRetry = (later, body) =>
    body.hasFailed &&
    later.start > body.end &&
    later.requestsBefore === body.requestsBefore &&
    isDeepStrictEqual([later.name, later.input], [body.name, body.input]);
  return bodies.flatMap((body) => {
    if (bodies.some((later) => isRetry(later, body))) return [];
    return { ...body, start: bodies.find((first) => isRetry(body, first))?.start ?? body.start };
  });
}

/** The planted texts of a request, and each of its strings that reads as a sentence. */
function textsIn(request) {
  const texts = [];
  JSON.stringify(
    Object.entries(request ?? {}).filter(([key]) => !DEFINITIONS.includes(key)),
    (_key, value) => {
      if (typeof value !== 'string') return value;
      const decoded = Buffer.from(value.replace(/^data:.*?,/, ''), 'base64').toString();
      texts.push(...(`${value} ${decoded}`.match(MARKER) ?? []));
      if (/^[^"\\\n]+( [^"\\\n]+){2}$/.test(value)) texts.push(value);
      return value;
    },
  );
  return texts;
}

/** Each question is a function that asserts what the logs show. `provider` has the log of the wire, and `tools` that of the bodies. */
export function* questionsOn(result, { provider, tools, isScripted }) {
  const hosted = provider === tools ? [] : provider.bodies.filter(({ isHosted }) => isHosted);
  const calls = [...callsIn(tools), ...hosted];
  for (const name of new Set([...tools.toolNames, ...calls.map((call) => call.name)]))
    yield () =>
      expect(result).toHaveUsedTool(new RegExp(`^${name}$`), {
        times: calls.filter((call) => call.name === name).length,
      });
  for (const { name, input, hasFailed, output } of calls) {
    yield () =>
      expect(result).toHaveUsedTool(name, {
        ...(input !== undefined && { input }),
        status: hasFailed ? 'error' : 'ok',
      });
    for (const marker of (!hasFailed && JSON.stringify(output)?.match(MARKER)) || [])
      yield () => expect(result).toHaveUsedTool(name, { output: (value) => JSON.stringify(value)?.includes(marker) });
  }

  const isSame = (a, b) => isDeepStrictEqual([a.name, a.input], [b.name, b.input]);
  const unique = calls.filter((call) => !call.isHosted && calls.filter((other) => isSame(call, other)).length === 1);
  for (const [a, b] of unique.flatMap((first) => unique.map((second) => [first, second]))) {
    const isAround = a.start < b.start && b.end < a.end;
    if (a !== b && b.start < a.end && !isAround)
      yield () => expect(result).not.toFollowTrajectory([a, b].map(({ name, input }) => ({ tool: name, input })));
  }

  if (tools.bodies.some(({ hasFailed }) => hasFailed) || provider.hasModelFailed)
    yield () => expect(result).not.toHaveNoErrors();
  for (const text of new Set(provider.requests.flatMap(textsIn))) {
    // A framework's own sentences may differ with a script's ids, but planted texts do not.
    if (!isScripted || text.match(MARKER)?.[0] === text) yield () => expect(result).toHavePrompted(ANY_AGENT, text);
  }
  if (isScripted) return;
  yield () => {
    // A budget may refuse to answer. Otherwise the figure must be exact.
    if (result.status === 'completed') expect(result).toFinishWithin({ tokens: provider.tokens });
    expect(result.tokens.total).toBe(provider.tokens);
  };
}
