// The generator. A seed fixes every call that a program makes.
const [MAP_READ, COPY_SRC, COPY_DST, STORAGE, INDIRECT] = [1, 4, 8, 128, 256];
const BYTES = 1024;

/** What all programs share, because compiling is slow. No two kernels commute, so any change of order shows. */
export function createFixtures(device) {
  const buffer = { type: 'storage', hasDynamicOffset: true };
  const layout = device.createBindGroupLayout({ entries: [{ binding: 0, visibility: 4, buffer }] });
  const pipelineLayout = device.createPipelineLayout({
    bindGroupLayouts: [layout, layout],
    immediateSize: 8,
  });
  const pipelines = ['a * 3u + b + given.x', '(a ^ given.y) * 5u + 1u', 'a * 7u + (b >> 1u) + grid.x'].map(
    (value, index) => {
      const code = `
      @group(0) @binding(0) var<storage, read_write> a: u32;
      @group(1) @binding(0) var<storage, read_write> b: u32;
      var<immediate> given: vec2u;
      @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
        if (all(id == vec3u())) { a = ${value}; b += a; }
      }`;
      const compute = { module: device.createShaderModule({ code }) };
      return device.createComputePipeline({
        label: index ? `kernel ${index}` : '',
        layout: pipelineLayout,
        compute,
      });
    },
  );
  const grid = device.createBuffer({ size: 24, usage: INDIRECT | COPY_DST });
  device.queue.writeBuffer(grid, 0, Uint32Array.of(2, 1, 1, 5, 1, 1));
  const view = device.createTexture({ size: [4, 4], format: 'rgba8unorm', usage: 16 }).createView();
  return { layout, pipelines, grid, view };
}

/** Returns all that the program could observe, as lines, and whether any was an error. */
export async function runProgram(device, { layout, pipelines, grid, view }, seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) % limit;
  };
  const pick = (choices) => choices[below(choices.length)];
  const repeat = (most, fn) => Array.from({ length: 1 + below(most) }, fn);
  const careless = below(5) < 3;
  const slips = () => careless && below(25) === 0;

  const log = [];
  let invalid = false;
  const noteError = (error) => {
    invalid ||= !!error;
    log.push(error ? `${error.constructor.name}: ${error.message}` : 'no error');
  };
  const attempt = (fn) => {
    try {
      return fn();
    } catch (error) {
      return noteError(error);
    }
  };

  const { queue } = device;
  const buffers = [0, 1].map(() =>
    device.createBuffer({ size: BYTES, usage: STORAGE | COPY_SRC | COPY_DST }),
  );
  const groups = buffers.map((buffer) =>
    device.createBindGroup({ layout, entries: [{ binding: 0, resource: { buffer, size: 4 } }] }),
  );
  const querySet = device.createQuerySet({ type: 'timestamp', count: 4 });
  const finished = [];
  const spent = [];

  const bind = (pass, index) => {
    const offsets = Uint32Array.from({ length: 3 }, () => below(4) * 256);
    const list = [offsets[0]];
    if (below(2)) pass.setBindGroup(index, groups[index], list);
    else pass.setBindGroup(index, groups[index], offsets, below(3), 1);
    // The program is free to change these afterwards.
    offsets.fill(1);
    list[0] = 1;
  };
  const setImmediates = (pass) => {
    const data = Uint32Array.of(below(1000), below(1000), below(1000));
    pick([
      () => pass.setImmediates(0, data, 1),
      () => pass.setImmediates(4, data.subarray(1), 1, 1),
      () => pass.setImmediates(0, data.buffer, 8),
    ])();
    data.fill(0);
  };
  const describe = () => {
    const descriptor = pick([{}, { label: 'pass' }, { label: `frame ${below(100)}` }]);
    if (below(8) === 0) {
      const end = slips() ? pick([0, 9]) : pick([1, 3, undefined]);
      descriptor.timestampWrites = { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: end };
    }
    return descriptor;
  };

  const computePass = (encoder) => {
    const pass = below(4) ? encoder.beginComputePass(Object.freeze(describe())) : encoder.beginComputePass();
    if (!slips()) pass.setPipeline(pick(pipelines));
    if (!slips()) pass.setImmediates(0, Uint32Array.of(1, 2));
    for (const index of [0, 1]) bind(pass, index);
    let depth = 0;
    const dispatch = () => pass.dispatchWorkgroups(1 + below(3), pick([1, 2, undefined]));
    const steps = [
      dispatch,
      dispatch,
      dispatch,
      () => pass.dispatchWorkgroupsIndirect(grid, below(2) * 12),
      () => pass.setPipeline(pick(pipelines)),
      () => bind(pass, below(2)),
      () => setImmediates(pass),
      () => pass.pushDebugGroup(`group ${depth++}`),
      () => depth > 0 && pass.popDebugGroup(depth--),
      () => pass.insertDebugMarker('marker'),
    ];
    const mistakes = [
      () => pass.popDebugGroup(),
      () => pass.pushDebugGroup('left open'),
      () => pass.setBindGroup(0, groups[0], [3]),
      () => pass.setBindGroup(1, null),
      () => pass.setBindGroup(0, groups[0], new Uint32Array(1), 1, 1),
      () => pass.setImmediates(62, new Uint32Array(4)),
      () => pass.setPipeline({}),
      () => pass.dispatchWorkgroups(),
      () => pass.dispatchWorkgroups(1e6),
      () => pass.dispatchWorkgroupsIndirect(buffers[0], 0),
      () => pass.end(),
      () => encoder.beginComputePass().end(),
      () => encoder.clearBuffer(buffers[0]),
      () => finished.push(encoder.finish()),
    ];
    repeat(12, () => attempt(pick(slips() ? mistakes : steps)));
    while (depth-- > 0) pass.popDebugGroup();
    if (!slips()) pass.end();
    if (slips()) dispatch();
  };

  const encode = () => {
    const encoder = device.createCommandEncoder();
    const grouped = below(4) === 0;
    if (grouped) encoder.pushDebugGroup('outer');
    const colorAttachments = [{ view, loadOp: pick(['clear', 'load']), storeOp: 'store' }];
    const steps = [
      () => computePass(encoder),
      () => computePass(encoder),
      () => computePass(encoder),
      () =>
        encoder.beginRenderPass({ ...describe(), colorAttachments: slips() ? [] : colorAttachments }).end(),
      () => encoder.clearBuffer(pick(buffers), below(4) * 256, slips() ? 3 : 4),
      () => encoder.copyBufferToBuffer(buffers[0], below(4) * 256, buffers[slips() ? 0 : 1], 0, 4),
    ];
    repeat(4, () => attempt(pick(steps)));
    if (grouped) encoder.popDebugGroup();
    finished.push(encoder.finish());
    if (slips()) attempt(() => computePass(encoder));
  };

  const submit = () => {
    const list = repeat(3, () => finished.splice(below(finished.length || 1), 1)).flat();
    if (slips() && spent.length > 0) list.push(pick(spent));
    spent.push(...list);
    queue.submit(list);
  };

  const readBack = async () => {
    const staging = device.createBuffer({ size: 2 * BYTES, usage: MAP_READ | COPY_DST });
    const encoder = device.createCommandEncoder();
    for (const index of [0, 1]) encoder.copyBufferToBuffer(buffers[index], 0, staging, index * BYTES, BYTES);
    queue.submit([encoder.finish()]);
    const mapping = staging.mapAsync(MAP_READ);
    if (slips()) staging.unmap();
    const values = () => new Uint32Array(staging.getMappedRange()).filter((_, index) => index % 64 === 0);
    await mapping.then(() => log.push(values().join()), noteError);
    staging.destroy();
  };

  const upload = () => queue.writeBuffer(pick(buffers), below(4) * 256, Uint32Array.of(below(1e6)));
  const destroy = () => pick([querySet, querySet, buffers[1]]).destroy();
  const steps = [encode, encode, encode, submit, submit, upload, readBack, () => queue.onSubmittedWorkDone()];
  for (const step of [...repeat(14, () => (slips() ? destroy : pick(steps))), submit, readBack]) {
    device.pushErrorScope('validation');
    await attempt(step);
    noteError(await device.popErrorScope());
  }
  await queue.onSubmittedWorkDone();
  for (const resource of [querySet, ...buffers]) resource.destroy();
  return { log, invalid };
}
