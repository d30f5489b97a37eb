import { messageOf } from '@kernspan/core';

/** One rule of a contract. Hand it to any test runner: `test(name, run)`. */
export interface ConformanceCase {
  /** Stable, where `name` may be reworded. */
  readonly id: string;
  readonly name: string;
  /** Rejects if the rule is broken. Run one case at a time. */
  run(): Promise<void>;
}

export interface ConformanceResult {
  readonly id: string;
  readonly name: string;
  /** How the rule was broken; null if it held. */
  readonly failure: string | null;
}

/** Runs cases in turn without a test runner. Never rejects. */
export async function runConformance(cases: readonly ConformanceCase[]): Promise<ConformanceResult[]> {
  const results: ConformanceResult[] = [];
  for (const { id, name, run } of cases) {
    results.push({ id, name, failure: await run().then(() => null, messageOf) });
  }
  return results;
}

export function demand(holds: unknown, complaint: string): asserts holds {
  if (!holds) throw new Error(complaint);
}
