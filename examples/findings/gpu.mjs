// What the examples in this folder share: a device, and a kernel that takes as long as it is asked to.
import { create, globals } from 'webgpu';

export const { GPUBufferUsage, GPUMapMode } = globals;

// Dawn needs this object to stay reachable.
globalThis.gpu = create(process.env.DAWN_FLAG ? [process.env.DAWN_FLAG] : []);
const adapter = await gpu.requestAdapter();
if (!adapter) {
  console.error('No WebGPU adapter. "npx kernspan doctor" says how to get one.');
  process.exit(1);
}
export const device = await adapter.requestDevice();

export const state = device.createBuffer({
  label: 'state',
  size: 256,
  usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC,
});

export const module = device.createShaderModule({
  label: 'shuffle',
  code: `
    @group(0) @binding(0) var<storage, read_write> state: array<u32>;
    override ROUNDS = 1u;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      var value = id.x;
      for (var round = 0u; round < ROUNDS; round++) { value = (value ^ (value >> 7)) * 747796405u + 1u; }
      if (id.x < 64 || value == 0) { state[id.x % 64] = value; }
    }`,
});

/** Submits one pass, and whatever `more` records after it. */
export function submit(pipeline, workgroups = 1, more = undefined) {
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  const entries = [{ binding: 0, resource: { buffer: state } }];
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(Math.min(workgroups, 1024), Math.ceil(workgroups / 1024));
  pass.end();
  more?.(encoder);
  device.queue.submit([encoder.finish()]);
}

export const kernel = (label, rounds) =>
  device.createComputePipeline({ label, layout: 'auto', compute: { module, constants: { ROUNDS: rounds } } });

export const idle = () => device.queue.onSubmittedWorkDone();

/** A function that submits a pass of about this length, on a software adapter and on a large card alike. */
export async function workOf(label, milliseconds) {
  const pipeline = kernel(label, 4000);
  const time = async (workgroups) => {
    const start = performance.now();
    submit(pipeline, workgroups);
    await idle();
    return performance.now() - start;
  };
  let workgroups = 1;
  while (Math.min(await time(workgroups), await time(workgroups), await time(workgroups)) < milliseconds)
    workgroups *= 2;
  return () => submit(pipeline, workgroups);
}
