// No finding: one pipeline, no leak, and enough work in flight to keep the device busy.
import { device, idle, workOf } from './gpu.mjs';

const step = await workOf('step', 5);
for (let batch = 0; batch < 4; batch++) {
  for (let index = 0; index < 10; index++) step();
  await idle();
}
device.destroy();
