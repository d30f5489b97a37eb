// Each tiny pass gets a command buffer and a submit of its own.
import { device, idle, kernel, submit } from './gpu.mjs';

const update = kernel('update one item', 1);
for (let item = 0; item < 3000; item++) submit(update);
await idle();
device.destroy();
