// A short program of four kernels, for trying `kernspan diff` on a real card. The argument scales one kernel's work.
//
//   kernspan run -o slower.json -- node tooling/hardware/webgpu/workload.mjs 1.2
import { openDevice } from './kernels.mjs';

const { kernel, submit, drain } = await openDevice();
const scale = Number(process.argv[2] ?? 1);
const passes = Object.entries({ embed: 200, attend: Math.round(1000 * scale), project: 2000, bias: 0 }).map(
  ([label, turns]) => [kernel(label, turns)],
);
for (let step = 0; step < 60; step++) {
  submit(...passes);
  await drain();
}
