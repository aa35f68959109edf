// The cases that test/versions runs on older releases hold on today's too.
import '../../versions/suites/langgraph-graphs.test.ts';
import '../../versions/suites/langgraph-supervisor.test.ts';
import '../../versions/suites/langchain-providers.test.ts';
