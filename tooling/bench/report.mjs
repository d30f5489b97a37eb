// `kernspan report` beside a bare JSON.parse of the same file, each as a whole process, in CPU time.
// REPORT_TASKS=10000000 measures memory alone: such a file is too large for one string.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createBus, measured, setup } from '@kernspan/core';
import json from '@kernspan/subscriber-json';
import { interleave, printCosts, printRatio } from './harness.mjs';

const TASKS = Number(process.env.REPORT_TASKS ?? 1e6);
const LONGEST_STRING = 2 ** 29 - 24;
const folder = mkdtempSync(join(tmpdir(), 'kernspan-bench-'));
const path = join(folder, 'trace.json');

async function writeTrace() {
  const session = setup({ bus: createBus(), subscribers: [[json, { path }]] });
  const queue = session.bus.createQueue({ backend: 'bench', device: 'none' });
  const names = Array.from({ length: 40 }, (_, index) => `kernel_${index}`);
  for (let index = 0; index < TASKS; index++) {
    const time = index * 50_000;
    const task = queue.begin(names[index % names.length], { onDevice: true, time });
    task.end(time + 2000);
    const start = time + 9000;
    const end = start + 5000 + ((index * 7919) % 30_000);
    task.settle(measured({ start, end, clock: 'bench', resolution: 32, uncertainty: 1000 }));
  }
  await session.finish();
}

const USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;
const peaks = {};

const launch = (name, args) => () => {
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--import', USAGE, ...args], {
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(stderr);
  if (name === 'report' && JSON.parse(stdout).tasks.timed !== TASKS)
    throw new Error('The report lacks tasks.');
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
  peaks[name] = Math.max(peaks[name] ?? 0, maxRSS * 1024);
  return (userCPUTime + systemCPUTime) / 1000;
};

try {
  await writeTrace();
  const { size } = statSync(path);
  console.log(`  ${TASKS} tasks, ${Math.round(size / 1e6)} MB`);
  const report = launch('report', ['apps/cli/bin/kernspan.js', 'report', path, '--format', 'json']);
  if (size > LONGEST_STRING) {
    printCosts({ report: [report()] }, 'ms');
  } else {
    const parse = launch('parse', ['-e', 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))', path]);
    const samples = await interleave({ parse, report }, { rounds: 5, warmUp: 0 });
    printCosts(samples, 'ms');
    printRatio('report / JSON.parse', samples.report, samples.parse, { atMost: 2 });
  }
  console.log(`  report's peak memory: ${Math.round(peaks.report / 1e6)} MB; target under 300`);
} finally {
  rmSync(folder, { recursive: true });
}
