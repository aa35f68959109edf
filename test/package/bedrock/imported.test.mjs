import { run } from 'agent-matchers';
import addCases from './cases.cjs';

addCases(globalThis, run, (name) => import(name));
