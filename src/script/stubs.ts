import { check, FUNCTION, rule } from '../support/check.ts';
import { UsageError } from '../support/usage-error.ts';
import { agentKey, misspelt } from '../trace/names.ts';
import { printName } from '../trace/print.ts';
import { isPlainObject } from '../trace/values.ts';
import type { ToolStub } from './types.ts';

/** The `tools` option of one run. */
export class Stubs {
  readonly #stubs: Map<string, ToolStub>;
  readonly #runs = new Map<string, number>();

  constructor(stubs: Readonly<Record<string, ToolStub>> = {}) {
    check(
      stubs,
      rule("an object of tool names and functions, such as { search: () => ['a result'] }", isPlainObject),
      'tools',
    );
    this.#stubs = new Map(Object.entries(stubs));
    for (const [name, stub] of this.#stubs) {
      check(stub, FUNCTION, `The stub tools.${printName(name)}`);
      this.#runs.set(name, 0);
      this.#stubs.set(name, (input, info) => {
        this.#runs.set(name, this.runsOf(name) + 1);
        return stub(input, info);
      });
    }
  }

  /** Whether any tool must not really run. */
  get areInForce(): boolean {
    return this.#stubs.size > 0;
  }

  /** Whether the tool has a stub that never ran. */
  isUnused(tool: string): boolean {
    return this.#runs.get(tool) === 0;
  }

  /** How often the tool's stub has run. */
  runsOf(tool: string): number {
    return this.#runs.get(tool) ?? 0;
  }

  get(tool: string): ToolStub | undefined {
    return this.#stubs.get(tool);
  }

  /**
   * Throws if a stub names no known tool but nearly names one of `suspects`. Some tools show only when their agent
   * starts, so a run asks before each real tool runs, and once more at its end.
   */
  checkSpelling(suspects: Iterable<string>, knownTools: () => Set<string>): void {
    if (this.#stubs.size === 0) return;
    const known = knownTools();
    const unstubbed = [...suspects].filter((tool) => !this.#stubs.has(tool));
    for (const name of this.#stubs.keys()) {
      if (known.has(name)) continue;
      const near = unstubbed.find((tool) => agentKey(tool) === agentKey(name)) ?? misspelt(name, unstubbed);
      if (!near) continue;
      throw new UsageError(
        `The stub tools.${printName(name)} names no tool. Did you mean ${printName(near)}? If both exist, stub both.`,
      );
    }
  }
}
