// Does nothing but launch a kernel on Dawn's null backend, and prints the microseconds that one submit takes.
import { create, globals } from 'webgpu';

const [dispatches, submits] = process.argv.slice(2).map(Number);
const SUBMITS_A_WAIT = 1000;

// That backend's times are unknown, and unknown times are cheaper to write than real ones. This hides which
// backend it is and fills in timestamps, at the tracer's expense, so that the whole path is measured.
if (process.env.TIMED_TRACE) {
  const { GPUAdapter, GPUBuffer } = globals;
  const [{ requestDevice }, { getMappedRange }] = [GPUAdapter.prototype, GPUBuffer.prototype];
  GPUAdapter.prototype.requestDevice = async function (descriptor) {
    return Object.assign(await requestDevice.call(this, descriptor), { adapterInfo: {} });
  };
  GPUBuffer.prototype.getMappedRange = function (offset, size) {
    const range = getMappedRange.call(this, offset, size);
    const words = new Uint32Array(range);
    const first = Math.round(performance.now() * 1e6) - words.length * 1001;
    for (let at = 0; at < words.length; at += 2) {
      words[at] = first + at * 1001;
      words[at + 1] = (first + at * 1001) / 2 ** 32;
    }
    return range;
  };
  const { setup } = await import('@kernspan/core');
  const [json, webgpu] = await Promise.all([
    import('@kernspan/subscriber-json'),
    import('@kernspan/backend-webgpu'),
  ]);
  setup({ subscribers: [[json.default, { path: process.env.TIMED_TRACE }]], backends: [webgpu.default] });
}

globalThis.gpu = create(['backend=null']);
const device = await (await gpu.requestAdapter()).requestDevice();
const code =
  '@group(0) @binding(0) var<storage, read_write> n: u32; @compute @workgroup_size(1) fn main() { n++; }';
const compute = { module: device.createShaderModule({ code }) };
const pipeline = device.createComputePipeline({ label: 'step', layout: 'auto', compute });
const buffer = device.createBuffer({ size: 4, usage: globals.GPUBufferUsage.STORAGE });
const group = device.createBindGroup({
  layout: pipeline.getBindGroupLayout(0),
  entries: [{ binding: 0, resource: { buffer } }],
});

async function launch(count) {
  for (let submit = 1; submit <= count; submit++) {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (let dispatch = 0; dispatch < dispatches; dispatch++) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(1);
    }
    pass.end();
    device.queue.submit([encoder.finish()]);
    // Each wait also reads the times and flushes the trace.
    if (submit % SUBMITS_A_WAIT === 0) await device.queue.onSubmittedWorkDone();
  }
}

await launch(2 * SUBMITS_A_WAIT);
const start = performance.now();
await launch(submits);
console.log(((performance.now() - start) * 1e3) / submits);
