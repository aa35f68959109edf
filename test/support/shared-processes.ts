// A test file gets a fresh process, unless it is listed here. The product behaves differently by which frameworks are
// loaded, so a listed file shares its process only with files that import the same frameworks.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';

/**
 * List a file only if it undoes what it does to globals, and does not depend on being the first to load or hook
 * something. Paths are below test/, without `.test.ts`.
 */
const MAY_SHARE = [
  'adapter/adapter',
  'cassette/{cassette,clients,holds,masked-replays,same-verdicts,secrets}',
  'conformance/{ai-sdk,deepagents-agent,langchain,openai-agents}',
  'conversation/converse',
  'cost/cost',
  'drivers/{calls-by-hand,function,kit,mixed}',
  'drivers/ai-sdk/{bare-calls,middleware,provider-tools,verdicts}',
  'drivers/deepagents/{handoffs,sub-agents,timeouts}',
  'drivers/langchain/{call-ids,calls,models,order,reviews,state}',
  'drivers/openai/{model-calls,provider-tools,tool-calls}',
  'drivers/plain/plain',
  'explore/{apps,explore,readme}',
  'http/{fidelity,scripts,second-source}',
  'judge/{asymmetric,options,rubric}',
  'kit/{calls,message-list,prompts,streams}',
  'loops/loops',
  'masking/{credentials,matching,responses,rules,texts}',
  'matchers/{agents,answers,budgets,call-status,counts,delegations,differences,errors,handoffs,loops,misuse,names}',
  'matchers/{only-after,outcome,repeated-answers,texts,tools,unseen-agents,values}',
  'matchers/{trajectory,trajectory-groups,trajectory-messages,trajectory-order}',
  'mcp/mcp',
  'report/{build,failures,langgraph}',
  'run/{conversation,prompt-parts,real-tools,routes,step-settings,step-tokens}',
  'scenarios/{conversations,keys,scenarios}',
  'script/{ids,results,script}',
  'session/{context,ending,recording,replayed-results,reported}',
  'team/{describe,mermaid,wiring-deepagents,wiring-langgraph,wiring-matcher,wiring-openai}',
  'trace/{capture,excerpt,json,linked-values,outline,outline-lines,printing,prompts,redaction,saved-format}',
  'trace/{sent-text,views}',
  'trials/{failures,trials}',
  'witness/{ai-sdk,deepagents-agent,langchain,openai-agents}',
];

/** These calls outlast a file, or load a module that its imports do not show. A listed file with one stays fresh. */
const NEEDS_FRESH_PROCESS = /\b(vi\.(mock|doMock|resetModules|setConfig)|import|createRequire)\(/;

/** The imports that load each framework. */
const FRAMEWORKS = {
  ai: /^(ai$|ai\/|@deepagents\/)/,
  ai7: /^ai7($|\/)/,
  deepagents: /^@deepagents\//,
  langchain: /^(@langchain\/|langchain|deepagents)/,
  langgraph: /^(@langchain\/langgraph|langchain|deepagents)/,
  openai: /^@openai\/agents/,
};

const importsIn = (source) => [...source.matchAll(/(?:from|^import) '([^']+)';$/gm)].map(([, name]) => name);

/** The source of a test file, followed by that of every file in test/ and examples/ that it imports. */
function sourceWithHelpers(file) {
  const files = new Set([file]);
  let all = '';
  for (const path of files) {
    const source = readFileSync(path, 'utf8');
    all += source;
    for (const name of importsIn(source).filter((name) => name.startsWith('.'))) {
      const helper = join(dirname(path), name);
      if (/^(test|examples)\b/.test(helper)) files.add(helper);
    }
  }
  return all;
}

/** The files that share processes, by the names of the frameworks that they import. */
export function sharingGroups() {
  const groups = {};
  for (const file of globSync(MAY_SHARE.map((pattern) => `test/${pattern}.test.ts`))) {
    const source = sourceWithHelpers(file);
    if (NEEDS_FRESH_PROCESS.test(source)) continue;
    const imports = importsIn(source);
    const frameworks = Object.keys(FRAMEWORKS).filter((key) => imports.some((name) => FRAMEWORKS[key].test(name)));
    const name = frameworks.join('+') || 'no framework';
    groups[name] = [...(groups[name] ?? []), file];
  }
  return groups;
}
