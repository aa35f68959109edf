export default {
  test: {
    include: ['runs.test.mjs'],
    setupFiles: ['agent-matchers/vitest'],
    reporters: ['dot', ['agent-matchers/reporter', { redact: ['password', /\d{4}-\d{4}/] }]],
  },
};
