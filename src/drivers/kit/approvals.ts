import type { Session } from '../../session/session.ts';

/** How a framework stops for a human, and how it goes on. `State` is where the team stands each time that it stops. */
export interface Interruptible<State, Request, Answer> {
  /** What the team waits for, or `undefined` if it has nothing that `approve` could answer. */
  requestsIn(state: State): Request[] | undefined;
  /** Asks the test about one request, by `decide`, and gives its answer in the framework's terms. */
  answer(request: Request, state: State): Promise<Answer>;
  resume(answers: Answer[], state: State): Promise<State>;
}

/** Resumes a team for as long as it waits for a human and the test has `approve`. Gives the state in which it ends. */
export async function approveAll<State, Request, Answer>(
  session: Session,
  first: State,
  team: Interruptible<State, Request, Answer>,
): Promise<State> {
  for (let state = first; ; ) {
    const requests = session.options.approve && team.requestsIn(state);
    if (!requests) return state;
    const answers: Answer[] = [];
    for (const request of requests) answers.push(await team.answer(request, state));
    state = await team.resume(answers, state);
  }
}
