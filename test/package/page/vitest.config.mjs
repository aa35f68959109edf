export default {
  test: {
    setupFiles: ['agent-matchers/vitest'],
    reporters: ['dot', ['agent-matchers/reporter', { redact: ['password', /\d{4}-\d{4}/] }]],
  },
};
