import { activeScope } from '../../session/scope.ts';
import { type Interceptor, intercept } from '../../support/intercept.ts';
import { uncountedEmbeddings } from '../../trace/gap-causes.ts';
import { at, type Fields, isObject } from '../../trace/values.ts';
import { skipCredentialProvider } from '../kit/sdk/models.ts';

const noteUsage: Interceptor<Fields> = async (proceed, args, model) => {
  const session = activeScope()?.session;
  const result = await proceed(...args);
  if (session && !session.replies && Number(at(result, 'usage.tokens')) > 0)
    session.recorder.noteGap(uncountedEmbeddings(String(model.modelId)));
  return result;
};

/** Watches the model of an `embed` call, unless it sends requests, from which its tokens are counted. */
export function watchEmbeddingModel({ model }: { model?: unknown }): void {
  skipCredentialProvider(model);
  if (isObject(model) && 'doEmbed' in model && at(model, 'config.headers') === undefined)
    intercept(model, 'doEmbed', noteUsage);
}
