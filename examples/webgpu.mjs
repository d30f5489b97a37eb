// An ordinary WebGPU program that knows nothing of Kernspan. It draws the Mandelbrot set, blurs it, and prints
// its mean brightness. Trace it with: npx kernspan run -- node examples/webgpu.mjs
import { create, globals } from 'webgpu';

const { GPUBufferUsage, GPUMapMode } = globals;
const SIZE = 256;
const BYTES = SIZE * SIZE * 4;
const FRAMES = 20;

// Dawn needs this object to stay reachable.
globalThis.gpu = create([]);
const adapter = await gpu.requestAdapter();
if (!adapter) {
  console.error('No WebGPU adapter. "npx kernspan doctor" says how to get one.');
  process.exit(1);
}
const device = await adapter.requestDevice();

const storage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC;
const image = device.createBuffer({ label: 'image', size: BYTES, usage: storage });
const blurred = device.createBuffer({ label: 'blurred', size: BYTES, usage: storage });
const zoom = device.createBuffer({
  label: 'zoom',
  size: 4,
  usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST,
});
const result = device.createBuffer({
  label: 'result',
  size: BYTES,
  usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
});

/** Compiles a kernel that computes one pixel of `output`, and returns a function that encodes it. */
function kernel(label, input, output, body) {
  const code = `
    @group(0) @binding(0) var<storage> input: array<f32>;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    const SIZE = ${SIZE};
    fn pixel(at: vec2i) -> f32 { ${body} }
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
      output[id.y * SIZE + id.x] = pixel(vec2i(id.xy));
    }`;
  const module = device.createShaderModule({ label, code });
  const pipeline = device.createComputePipeline({ label, layout: 'auto', compute: { module } });
  const bindGroup = device.createBindGroup({
    layout: pipeline.getBindGroupLayout(0),
    entries: [input, output].map((buffer, binding) => ({ binding, resource: { buffer } })),
  });
  return (encoder) => {
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindGroup);
    pass.dispatchWorkgroups(SIZE / 8, SIZE / 8);
    pass.end();
  };
}

const kernels = [
  kernel(
    'mandelbrot',
    zoom,
    image,
    `let c = vec2f(-0.745, 0.186) + (vec2f(at) / SIZE - 0.5) / input[0];
     var z = vec2f();
     var steps = 0;
     for (; steps < 128 && dot(z, z) < 4; steps++) { z = vec2f(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c; }
     return f32(steps) / 128;`,
  ),
  kernel(
    'blur',
    image,
    blurred,
    `var sum = 0.0;
     for (var tap = 0; tap < 9; tap++) {
       let near = clamp(at + vec2i(tap % 3, tap / 3) - 1, vec2i(), vec2i(SIZE - 1));
       sum += input[near.y * SIZE + near.x];
     }
     return sum / 9;`,
  ),
  kernel('tone map', blurred, image, 'return sqrt(input[at.y * SIZE + at.x]);'),
];

for (let frame = 0; frame < FRAMES; frame++) {
  device.queue.writeBuffer(zoom, 0, Float32Array.of(1 + frame / 4));
  const encoder = device.createCommandEncoder();
  for (const encode of kernels) encode(encoder);
  if (frame === FRAMES - 1) encoder.copyBufferToBuffer(image, 0, result, 0, BYTES);
  device.queue.submit([encoder.finish()]);
  await device.queue.onSubmittedWorkDone();
}

await result.mapAsync(GPUMapMode.READ);
const pixels = new Float32Array(result.getMappedRange());
console.log(`Mean brightness: ${(pixels.reduce((sum, value) => sum + value) / pixels.length).toFixed(4)}`);
device.destroy();
