import { resolve } from 'node:path';
import { shared } from '../run/shared.ts';
import type { Entry } from './file.ts';

/** The runs of this process that use one file at overlapping times. What one of them plays is not stale. */
export interface Company {
  played: Entry[];
  leave(): void;
}

const companies = shared('cassette-companies', () => new Map<string, { played: Entry[]; runs: number }>());

export function joinCompany(path: string): Company {
  const key = resolve(path);
  const company = companies.get(key) ?? { played: [], runs: 0 };
  companies.set(key, company);
  company.runs++;
  return {
    played: company.played,
    leave() {
      if (--company.runs === 0) companies.delete(key);
    },
  };
}
