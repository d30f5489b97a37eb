import { type Backend, type BackendCheck, createBus, messageOf, setup } from '@kernspan/core';
import { getProfiler, type WebGpuOptions } from '../plugin';
import type { Dawn } from './dawn';

const SWIFTSHADER = '/usr/lib/chromium/vk_swiftshader_icd.json';

const KERNEL = `
  @group(0) @binding(0) var<storage, read_write> values: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0u;
    for (var i = 0u; i < 1000u; i++) { sum += i ^ id.x; }
    values[id.x] = sum;
  }`;

const unavailable = (reason: string): BackendCheck => ({ available: false, reason });

function adapterAdvice(): string {
  if (process.platform !== 'linux') return 'Update the graphics driver.';
  const install = process.getBuiltinModule('node:fs').existsSync(SWIFTSHADER)
    ? ''
    : 'run "apt-get install chromium libvulkan1" and ';
  return `For a GPU, install its Vulkan driver and libvulkan1. For a software adapter, ${install}set VK_ICD_FILENAMES=${SWIFTSHADER}.`;
}

async function selfTest(device: GPUDevice): Promise<NonNullable<BackendCheck['selfTest']>> {
  const size = 4096 * 4;
  const values = device.createBuffer({ size, usage: 128 | 4 /* STORAGE, COPY_SRC */ });
  const result = device.createBuffer({ size, usage: 1 | 8 /* MAP_READ, COPY_DST */ });
  const module = device.createShaderModule({ code: KERNEL });
  const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module } });
  const entries = [{ binding: 0, resource: { buffer: values } }];
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(4096 / 64);
  pass.end();
  encoder.copyBufferToBuffer(values, 0, result, 0, size);

  const started = performance.now();
  const timing = await getProfiler(device).profile('self-test', () => device.queue.submit([encoder.finish()]))
    .timing;
  await result.mapAsync(1);
  const hostNs = (performance.now() - started) * 1e6;
  if (new Uint32Array(result.getMappedRange())[0] !== (999 * 1000) / 2) {
    return { passed: false, detail: 'A test kernel gave the wrong result.' };
  }
  if (timing.status === 'unknown') {
    return { passed: false, detail: `A test kernel ran, but its time is unknown: ${timing.reason}.` };
  }
  const micros = (ns: number) => `${(ns / 1e3).toFixed(1)} µs`;
  const ns = timing.end - timing.start;
  const floor = timing.floor ? `, timing floor ${micros(timing.floor)}` : '';
  return {
    passed: ns <= hostNs + timing.resolution,
    detail: `A test kernel took ${micros(ns)} on the device, within ${micros(hostNs)} on the host (clock step ${timing.resolution} ns${floor}).`,
  };
}

/** Loads the `webgpu` package of the project in the working directory, and times a small kernel with it. */
export async function check(backend: Backend<WebGpuOptions>): Promise<BackendCheck> {
  let path: string;
  try {
    path = process.getBuiltinModule('node:module').createRequire(`${process.cwd()}/`).resolve('webgpu');
  } catch {
    return unavailable(
      `The "webgpu" package is not installed in ${process.cwd()}. Run "npm install webgpu" there, or use "kernspan browse" for a web page.`,
    );
  }
  let name: string | undefined;
  const session = setup({
    bus: createBus(),
    backends: [backend],
    subscribers: [
      {
        name: 'check',
        apiVersion: 1,
        init: ({ on }) =>
          on('queue_create', (queue) => {
            name = queue.device;
          }),
      },
    ],
  });
  try {
    const dawn: Dawn = await import(process.getBuiltinModule('node:url').pathToFileURL(path).href);
    const adapter = await dawn.create([]).requestAdapter();
    if (!adapter) return unavailable(`Dawn found no WebGPU adapter. ${adapterAdvice()}`);
    const device = await adapter.requestDevice();
    const result = await selfTest(device);
    device.destroy();
    return { available: true, reason: null, device: name, selfTest: result };
  } catch (error) {
    return unavailable(
      `The "webgpu" package does not work here: ${messageOf(error)}. Try another version of it.`,
    );
  } finally {
    await session.finish();
  }
}
