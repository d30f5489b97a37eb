// Each step creates two buffers. It destroys one, and puts the other in a cache that nothing empties.
import { device, GPUBufferUsage, idle, workOf } from './gpu.mjs';

const step = await workOf('decode', 2);
const usage = GPUBufferUsage.STORAGE;
export const cache = [];
for (let chunk = 0; chunk < 40; chunk++) {
  const scratch = device.createBuffer({ label: 'scratch', size: 2 ** 20, usage });
  cache.push(device.createBuffer({ label: 'attention cache', size: 2 ** 20, usage }));
  step();
  scratch.destroy();
}
await idle();
device.destroy();
