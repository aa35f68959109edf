import { ScriptPlayer } from '../script/player.ts';
import type { Script } from '../script/types.ts';
import type { Session } from '../session/session.ts';

/** A script that several runs play in a row, as the turns of a conversation do. */
export class SharedScript {
  readonly player: ScriptPlayer;
  readonly #agents = new Set<string>();
  #session: Session | undefined;

  constructor(script: Script) {
    this.player = new ScriptPlayer(script, () => this.#knownAgents());
  }

  readonly onStart = (session: Session): void => {
    this.#knownAgents();
    this.#session = session;
  };

  #knownAgents(): Set<string> {
    for (const name of this.#session?.recorder.agentNames() ?? []) this.#agents.add(name);
    return this.#agents;
  }
}
