// Publishes device tasks as fast as it can, the way a backend would, and prints how many it has handed over.
import { spawn } from 'node:child_process';
import { writeSync } from 'node:fs';
import { getBus, measured, unknown } from '@kernspan/core';
import './memory.mjs';

const { tasks, names = 50, queues = 2, processes = 0, announce = false } = JSON.parse(process.argv[2]);
const BATCH = 1000;

for (let child = 0; child < processes; child++) {
  spawn(process.execPath, [process.argv[1], JSON.stringify({ tasks })], { stdio: 'inherit' });
}

const bus = getBus();
const attributes = { dispatches: 1, workgroups: [64, 1, 1] };
const streams = Array.from({ length: processes > 0 ? 0 : queues }, (_, index) =>
  bus.createQueue({ backend: 'stress', name: `stream ${index}`, device: 'none' }),
);
for (let done = 0; done < tasks && streams.length > 0; ) {
  const batch = [];
  for (const end = Math.min(tasks, done + BATCH); done < end; done++) {
    const task = streams[done % queues].begin(`kernel_${(done % names).toString(36)}`, {
      onDevice: true,
      attributes,
    });
    task.end();
    batch.push(task);
  }
  for (const [index, task] of batch.entries()) {
    const start = bus.now();
    const timing = {
      start,
      end: start + 100 + (index % 7) * 40,
      clock: 'stress',
      resolution: 1,
      uncertainty: 0,
    };
    task.settle(index % 100 === 99 ? unknown('empty_command') : measured(timing));
  }
  bus.flush();
  if (announce) writeSync(1, `handed ${done} ${process.pid}\n`);
  await new Promise(setImmediate);
}
