/** Opens a device, and gives a way to make kernels whose work is proportional to `turns`. */
export async function openDevice() {
  globalThis.gpu ??= (await import('webgpu')).create([]);
  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error('No WebGPU adapter.');
  const device = await adapter.requestDevice();
  // Enough to fill a large card, and little enough for a rehearsal on a software adapter.
  const workgroups = adapter.info.isFallbackAdapter ? 1 : 4096;
  const buffer = device.createBuffer({ size: workgroups * 256 * 4, usage: 128 /* STORAGE */ });

  const kernel = (label, turns) => {
    const code = `
      @group(0) @binding(0) var<storage, read_write> values: array<u32>;
      @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
        var x = values[id.x] + id.x;
        for (var turn = 0u; turn < ${turns}u; turn++) { x = (x ^ (x >> 7u)) * 1664525u + turn; }
        values[id.x] = x;
      }`;
    const module = device.createShaderModule({ code });
    const pipeline = device.createComputePipeline({ label, layout: 'auto', compute: { module } });
    const entries = [{ binding: 0, resource: { buffer } }];
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    return (pass) => {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(turns > 0 ? workgroups : 1);
    };
  };

  /** Submits one pass for each list of kernels. They all write one buffer, so each depends on the one before. */
  const submit = (...passes) => {
    const encoder = device.createCommandEncoder();
    for (const kernels of passes) {
      const pass = encoder.beginComputePass();
      for (const dispatch of kernels) dispatch(pass);
      pass.end();
    }
    device.queue.submit([encoder.finish()]);
  };
  return { device, kernel, submit, drain: () => device.queue.onSubmittedWorkDone() };
}
