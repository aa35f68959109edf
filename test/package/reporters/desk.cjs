/** A plain system that uses the tool which its prompt names, so that the report shows whose run it was. */
exports.desk = {
  name: 'desk',
  async invoke({ task }, { callbacks }) {
    callbacks.onAgentStart('triage', task);
    await new Promise(setImmediate);
    callbacks.onToolUse('triage', task);
    callbacks.onAgentEnd('triage');
    callbacks.onAgentStart('billing');
    callbacks.onAgentEnd('billing', 'Done.');
    return { result: 'Done.' };
  },
};
