// The same pipeline is created anew in each step.
import { device, idle, module, submit } from './gpu.mjs';

for (let step = 0; step < 20; step++) {
  const compute = { module, constants: { ROUNDS: 4000 } };
  submit(device.createComputePipeline({ label: 'blur', layout: 'auto', compute }), 8);
}
await idle();
device.destroy();
