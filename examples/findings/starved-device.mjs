// The host takes far longer to prepare each batch than the device takes to run it.
import { device, idle, workOf } from './gpu.mjs';

function prepareBatch() {
  const end = performance.now() + 100;
  while (performance.now() < end);
}

const step = await workOf('step', 1);
for (let batch = 0; batch < 15; batch++) {
  prepareBatch();
  step();
  await idle();
}
device.destroy();
