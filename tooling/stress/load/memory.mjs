// Loaded into the workload, and into the CLI as a subscriber. At exit it prints the process's peak memory,
// the peak it had reached halfway through its tasks, and what each subscriber lost.
import { writeSync } from 'node:fs';
import { getBus } from '@kernspan/core';
import { peakMb } from '../../bench/peak-memory.mjs';

const history = [];
setInterval(() => history.push([getBus().status().tasks.total, peakMb()]), 100).unref();

process.on('exit', () => {
  const { tasks, subscribers } = getBus().status();
  const halfwayMb = history.find(([total]) => total >= tasks.total / 2)?.[1] ?? peakMb();
  writeSync(1, `memory ${JSON.stringify({ peakMb: peakMb(), halfwayMb, subscribers })}\n`);
});

export default { name: 'memory', apiVersion: 1, init() {} };
