import type { Session } from '../../session/session.ts';
import { isPlainObject, setField } from '../../trace/values.ts';
import type { Framework, RequestContext } from './types.ts';

const MASTRAS_OWN = /^(__)?mastra/i;

/** The run's context as Mastra takes it. What the team sets there is in `run.context` afterwards. */
export function requestContextOf({ RequestContext }: Framework, session: Session): RequestContext {
  const { context } = session;
  const requestContext = new RequestContext<unknown>(
    context instanceof RequestContext ? context.entries() : Object.entries(context),
  );
  if (isPlainObject(context))
    session.onSeal('read', () => {
      for (const [key, value] of requestContext.entries()) if (!MASTRAS_OWN.test(key)) setField(context, key, value);
    });
  return requestContext;
}
