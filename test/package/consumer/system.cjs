/** A plain system, which needs no framework. */
exports.system = {
  async invoke({ task }, { callbacks }) {
    callbacks.onAgentStart('triage', task);
    callbacks.onToolUse('triage', 'lookup', { ids: new Set([7]) });
    callbacks.onAgentEnd('triage', 'It is a refund.');
    callbacks.onAgentStart('billing');
    callbacks.onAgentEnd('billing', 'Refunded.');
    return { result: 'Refunded.' };
  },
};
