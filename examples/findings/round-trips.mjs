// After each tiny step, the program waits to read four bytes back.
import { device, GPUBufferUsage, GPUMapMode, kernel, state, submit } from './gpu.mjs';

const step = kernel('step', 10);
const residual = device.createBuffer({
  label: 'residual',
  size: 4,
  usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
});
for (let iteration = 0; iteration < 200; iteration++) {
  submit(step, 1, (encoder) => encoder.copyBufferToBuffer(state, 0, residual, 0, 4));
  await residual.mapAsync(GPUMapMode.READ);
  residual.unmap();
}
device.destroy();
