// Measures what `kernspan run` costs a real program, in pairs of fresh processes in alternating order.
// The program times its own steady state, and prints "CHECKSUM <value> MS <time>".
//
//   node tooling/hardware/webgpu-overhead.mjs PROGRAM [SECONDS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readTrace } from '@kernspan/analysis/reader';

const [program, seconds = 120] = process.argv.slice(2);
const cli = fileURLToPath(new URL('../../apps/cli/bin/kernspan.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'kernspan-overhead-'));
const trace = join(folder, 'trace.json');
const node = (...args) => execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' });
const checksums = new Set();

function time(traced) {
  const output = traced ? node(cli, 'run', '-o', trace, '--', process.execPath, program) : node(program);
  const [, checksum, ms] = /CHECKSUM (\S+) MS (\S+)/.exec(output);
  checksums.add(checksum);
  return Number(ms);
}

const logRatios = [];
while (performance.now() < seconds * 1000) {
  const tracedFirst = logRatios.length % 2 === 1;
  const times = [time(tracedFirst), time(!tracedFirst)];
  const [untraced, traced] = tracedFirst ? times.reverse() : times;
  console.log(`untraced ${untraced} ms, traced ${traced} ms`);
  logRatios.push(Math.log(traced / untraced));
}

const count = logRatios.length;
const mean = logRatios.reduce((sum, value) => sum + value) / count;
const variance = logRatios.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (count - 1);
// Student's t for 95%, to within 2% from ten pairs on.
const margin = (1.96 + 2.5 / (count - 1)) * Math.sqrt(variance / count);
const [ratio, low, high] = [mean, mean - margin, mean + margin].map((value) => Math.exp(value).toFixed(3));
const tasks = { total: 0, timed: 0 };
await readTrace([trace], {
  onEvent({ timing }) {
    if (timing) tasks.total++;
    if (timing?.status === 'available') tasks.timed++;
  },
});
rmSync(folder, { recursive: true });
console.log(`traced / untraced: ${ratio} (95% interval ${low} to ${high}, ${count} pairs)`);
console.log(
  `checksums: ${[...checksums].join(', ')}; the last run timed ${tasks.timed} of ${tasks.total} passes`,
);
process.exitCode = checksums.size === 1 && tasks.timed === tasks.total ? 0 : 1;
