// Checks the WebGPU backend's times on a real card, with `detail=kernel`. Exits 1 if a check fails.
//
//   node tooling/hardware/webgpu-accuracy.mjs
import webgpu, { getProfiler } from '@kernspan/backend-webgpu';
import { setup } from '@kernspan/core';
import { recordingSubscriber, runConformance, windowConformance } from '@kernspan/testing';
import { openDevice } from './webgpu/kernels.mjs';

const recorder = recordingSubscriber();
const session = setup({ subscribers: [recorder], backends: [[webgpu, { detail: 'kernel' }]] });
const { device, kernel, submit, drain } = await openDevice();

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const timings = () => recorder.ofType('task_timing');
const micros = (name) =>
  median(timings().flatMap((event) => (event.name === name ? event.timing.end - event.timing.start : []))) /
  1e3;
function check(passed, text) {
  console.log(`${passed ? 'ok  ' : 'FAIL'} ${text}`);
  if (!passed) process.exitCode = 1;
}

const FACTORS = [1, 2, 4, 8];
const scaled = FACTORS.map((factor) => kernel(`${factor}x`, 1000 * factor));
const [alone, afterSlow] = [kernel('alone', 0), kernel('after slow', 0)];
for (let round = 0; round < 100; round++) {
  submit([...scaled, afterSlow]);
  await drain();
  submit([alone]);
  await drain();
}

const { floor, resolution } = timings().at(-1).timing;
const uncertainty = median(timings().map(({ timing }) => timing.uncertainty));
console.log(
  recorder.ofType('queue_create').map((queue) => `${queue.device} (${queue.attributes.driver})`)[0],
);
console.log(`floor ${floor} ns, clock step ${resolution} ns, median uncertainty ${uncertainty} ns`);
for (const factor of FACTORS.slice(1)) {
  const ratio = micros(`${factor}x`) / micros('1x');
  check(
    Math.abs(ratio / factor - 1) <= 0.1,
    `${factor} times the work of ${micros('1x')} µs reads ${ratio.toFixed(3)} times`,
  );
}
check(
  micros('after slow') < 2 * micros('alone'),
  `a trivial kernel reads ${micros('alone')} µs alone, and ${micros('after slow')} µs after one of ${micros('8x')} µs`,
);
const { tasks } = session.bus.status();
check(tasks.timed === tasks.total, `${tasks.timed} of ${tasks.total} kernels were timed`);

const piece = kernel('piece', 1000);
const other = await openDevice();
const target = {
  profiler: getProfiler(device),
  otherStream: getProfiler(other.device),
  launch(count) {
    for (let index = 0; index < count; index++) submit([piece]);
  },
  drain,
};
for (const { name, failure } of await runConformance(windowConformance(() => target))) {
  check(!failure, failure ? `${name}: ${failure}` : name);
}
await session.finish();
