// The host's cost of tracing one command buffer, on all threads. It runs on the stand-in, whose own cost is not Metal's.
import backend from '@kernspan/backend-metal';
import { setup } from '@kernspan/core';
import { buildMetalStandIn, canBuildStandIn } from '../stand-ins/metal/build.mjs';
import { loadStandIn } from '../stand-ins/metal/index.cjs';
import { interleave, printCosts, printRatio } from './harness.mjs';

const BUFFERS = 10_000;
const IN_FLIGHT = 50;

async function cpuMicrosecondsEach(metal, config) {
  const session = setup(config);
  const queue = metal.queue();
  const before = process.cpuUsage();
  for (let index = 1; index <= BUFFERS; index++) {
    const wait = index % IN_FLIGHT === 0;
    metal.run(queue, { label: 'step', microseconds: 1, wait });
    if (wait) await new Promise(setImmediate);
  }
  await session.finish();
  const { user, system } = process.cpuUsage(before);
  metal.send(queue, 'release');
  return (user + system) / BUFFERS;
}

if (canBuildStandIn) {
  const metal = loadStandIn(await buildMetalStandIn());
  const listener = { name: 'listener', apiVersion: 1, init: ({ on }) => on('task_timing', () => {}) };
  const samples = await interleave(
    {
      untraced: () => cpuMicrosecondsEach(metal, {}),
      traced: () => cpuMicrosecondsEach(metal, { subscribers: [listener], backends: [backend] }),
    },
    { rounds: 7 },
  );
  printCosts(samples, 'µs of CPU a command buffer');
  printRatio('traced / untraced', samples.traced, samples.untraced);
} else console.log('  Skipped: the Metal stand-in needs Linux, gobjc++ and libblocksruntime-dev.');
