import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { launch, report } from './load/launch.mjs';

const VICTIMS = [
  { mode: 'register', victim: 'program' },
  { mode: 'run', victim: 'program' },
  { mode: 'run', victim: 'both' },
  { mode: 'register', victim: 'program', gzip: true },
];

/** SIGKILLs at seeded moments. Each file must open, and hold all that was handed over unless its writer was killed first. */
export async function kills(parent, { count, seed }) {
  const delays = fc.sample(fc.noBias(fc.nat(150)), { seed, numRuns: count });
  for (const [index, delay] of delays.entries()) {
    const { mode, victim, gzip } = VICTIMS[index % VICTIMS.length];
    const folder = mkdtempSync(join(parent, 'kill-'));
    const trace = join(folder, gzip ? 't.json.gz' : 't.json');
    const { child, output, done } = launch(mode, { tasks: 5_000_000, announce: true }, { trace, gzip });
    await Promise.race([once(child.stdout, 'data'), done]);
    await setTimeout(delay);
    const [, pid] = /^handed \d+ (\d+)/.exec(output.stdout) ?? assert.fail(output.stderr);
    if (victim === 'both') child.kill('SIGKILL');
    process.kill(Number(pid), 'SIGKILL');

    const handed = Number([...(await done).stdout.matchAll(/^handed (\d+)/gm)].at(-1)[1]);
    const { tasks, complete } = await report(trace);
    const unknown = Object.values(tasks.unknown).reduce((total, value) => total + value, 0);
    const context = `kill ${index} (${mode}, ${victim}, after ${delay} ms): ${JSON.stringify(tasks)}, ${handed} handed over`;
    assert.equal(tasks.timed + unknown + tasks.dropped, tasks.total, context);
    if (victim === 'program') assert.ok(tasks.timed + (tasks.unknown.empty_command ?? 0) >= handed, context);
    if (mode === 'register' || victim === 'both') assert.equal(complete, false, context);
    rmSync(folder, { recursive: true });
  }
  console.log(`  ${count} files open and balance`);
}
