import { create, globals } from 'webgpu';

const { GPUBufferUsage, GPUMapMode } = globals;
const LENGTH = 4096;
const BYTES = LENGTH * 4;

// Dawn needs this object to stay reachable.
globalThis.gpu = create([]);
const adapter = await gpu.requestAdapter();
if (!adapter) {
  console.error('No WebGPU adapter. "npx kernspan doctor" says how to get one.');
  process.exit(1);
}
export const device = await adapter.requestDevice();

function kernel(label, expression) {
  const code = `
    @group(0) @binding(0) var<storage, read_write> data: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      let x = data[id.x];
      data[id.x] = ${expression};
    }`;
  const module = device.createShaderModule({ label, code });
  return device.createComputePipeline({ label, layout: 'auto', compute: { module } });
}

const layers = [kernel('square', 'x * x'), kernel('add bias', 'x + 1')];

/** Computes x * x + 1. It awaits the GPU after each layer, so concurrent requests interleave on one queue. */
export async function infer(x) {
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const data = device.createBuffer({ label: 'data', size: BYTES, usage: STORAGE | COPY_SRC | COPY_DST });
  const result = device.createBuffer({ label: 'result', size: 4, usage: MAP_READ | COPY_DST });
  device.queue.writeBuffer(data, 0, new Float32Array(LENGTH).fill(x));
  for (const pipeline of layers) {
    const entries = [{ binding: 0, resource: { buffer: data } }];
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(LENGTH / 64);
    pass.end();
    if (pipeline === layers.at(-1)) encoder.copyBufferToBuffer(data, 0, result, 0, 4);
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
  }
  await result.mapAsync(GPUMapMode.READ);
  const [y] = new Float32Array(result.getMappedRange());
  data.destroy();
  result.destroy();
  return y;
}
