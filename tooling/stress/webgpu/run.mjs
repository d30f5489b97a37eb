// Runs the programs of a range of seeds in one mode, and prints a line of JSON for each.
import webgpu from '@kernspan/backend-webgpu';
import { setup } from '@kernspan/core';
import { createFixtures, runProgram } from './program.mjs';

const [detail, seed, count] = process.argv.slice(2);
const reasons = new Set();
const subscriber = {
  name: 'reasons',
  apiVersion: 1,
  init: ({ on }) => on('task_timing', ({ timing }) => timing.reason && reasons.add(timing.reason)),
};
const { bus } = setup(
  detail === 'none' ? {} : { subscribers: [subscriber], backends: [[webgpu, { detail }]] },
);

globalThis.gpu = (await import('webgpu')).create([]);
const device = await (await gpu.requestAdapter()).requestDevice({ requiredFeatures: ['timestamp-query'] });
const fixtures = createFixtures(device);
for (let index = 0; index < Number(count); index++) {
  reasons.clear();
  const outcome = await runProgram(device, fixtures, Number(seed) + index);
  const { tasks, lostEvents } = bus.status();
  console.log(
    JSON.stringify({
      ...outcome,
      books: { pending: tasks.pending, faults: lostEvents, reasons: [...reasons] },
    }),
  );
}
