// Compiles a kernel at run time, launches it and reads the result, on an AMD card (hiprtc) or an NVIDIA one (NVRTC).
//
//   KERNSPAN_BACKENDS=hip npx kernspan run -- node examples/hip.mjs
import { createStream, HipError } from '@kernspan/backend-hip';

const SOURCE = `
extern "C" __global__ void saxpy(float scale, const float* x, float* y, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) y[index] += scale * x[index];
}`;
const COUNT = 2 ** 20;
const BLOCK = 256;

try {
  const [uploads, compute] = [createStream({ name: 'uploads' }), createStream({ name: 'compute' })];
  const saxpy = compute.compile(SOURCE, 'saxpy');

  const ones = new Float32Array(COUNT).fill(1);
  const [x, y] = [uploads.allocate(ones.byteLength), uploads.allocate(ones.byteLength)];
  uploads.write(x, ones);
  uploads.write(y, ones);
  compute.waitFor(uploads);

  const args = [Float32Array.of(2), x, y, Int32Array.of(COUNT)];
  const timing = await compute.profile('100 launches', () => {
    for (let step = 0; step < 100; step++) compute.launch(saxpy, { grid: COUNT / BLOCK, block: BLOCK, args });
  }).timing;

  const took = timing.status === 'available' ? `${(timing.end - timing.start) / 1e6} ms` : timing.reason;
  console.log(
    `y[0] = ${new Float32Array(compute.read(y))[0]} on ${compute.deviceName}; 100 launches: ${took}`,
  );
  for (const resource of [x, y, uploads, compute]) resource.destroy();
} catch (error) {
  if (!(error instanceof HipError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
