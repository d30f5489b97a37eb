// The kernel does next to nothing, so its times are mostly the cost of a timed pass.
import { device, idle, kernel, submit } from './gpu.mjs';

const touch = kernel('touch', 0);
for (let call = 0; call < 150; call++) submit(touch);
await idle();
device.destroy();
