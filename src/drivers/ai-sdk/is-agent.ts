import { isObject } from '../../trace/values.ts';
import type { ToolSet } from './types.ts';

export interface Telemetry {
  isEnabled?: boolean;
  functionId?: string;
  integrations?: object | object[];
}

/** The parts of `ToolLoopAgent` that we rely on. */
export interface SdkAgent {
  id?: string;
  tools?: ToolSet;
  settings?: {
    callOptionsSchema?: unknown;
    toolsContext?: object;
    telemetry?: Telemetry;
    experimental_telemetry?: Telemetry;
  };
  generate(options: object): Promise<unknown>;
  stream(options: object): Promise<unknown>;
}

export function isSdkAgent(value: unknown): value is SdkAgent {
  return (
    isObject(value) &&
    typeof value.generate === 'function' &&
    (value.version === 'agent-v1' || ('prepareCall' in value && 'settings' in value))
  );
}
