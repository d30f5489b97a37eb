import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { node, project } from 'kernspan-test-support';
import { expect } from 'vitest';
import { view } from './view';

/** Gives a program `device`, `queue`, and short ways to make and launch kernels. */
export const prelude = ({ flags = [], descriptor = {} } = {}) => `
import { create, globals } from 'webgpu';
Object.assign(globalThis, globals);
globalThis.gpu = create(${JSON.stringify(flags)});
const open = async (descriptor) => (await gpu.requestAdapter()).requestDevice(descriptor);
const device = await open(${JSON.stringify(descriptor)});
const { queue } = device;
const U = GPUBufferUsage;
const print = (value) => console.log(JSON.stringify(value));
function kernel(label, { turns = 10, on = device, shaderLabel } = {}) {
  const code = \`@group(0) @binding(0) var<storage, read_write> v: array<u32>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
      var x = v[i];
      for (var n = 0; n < \${turns}; n++) { x = x * 1664525u + 1013904223u; }
      v[i] = x;
    }\`;
  const module = on.createShaderModule({ code, label: shaderLabel });
  const pipeline = on.createComputePipeline({ label, layout: 'auto', compute: { module } });
  const buffer = on.createBuffer({ size: 16, usage: U.STORAGE | U.COPY_SRC | U.COPY_DST });
  const group = on.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries: [{ binding: 0, resource: { buffer } }] });
  const dispatch = (pass) => { pass.setPipeline(pipeline); pass.setBindGroup(0, group); pass.dispatchWorkgroups(1); };
  const encode = (descriptor, encoder = on.createCommandEncoder()) => {
    const pass = encoder.beginComputePass(descriptor);
    dispatch(pass);
    pass.end();
    return encoder;
  };
  return { pipeline, group, buffer, dispatch, encode, launch: (descriptor) => on.queue.submit([encode(descriptor).finish()]) };
}
async function read(source, encoder = device.createCommandEncoder(), Type = Uint32Array) {
  const staging = device.createBuffer({ size: source.size, usage: U.MAP_READ | U.COPY_DST });
  encoder.copyBufferToBuffer(source, 0, staging, 0, source.size);
  queue.submit([encoder.finish()]);
  await staging.mapAsync(1);
  return [...new Type(staging.getMappedRange())];
}
`;

const RECORDER = `
import { writeFileSync } from 'node:fs';
import webgpu from '@kernspan/backend-webgpu';
import { EVENT_TYPES, setup } from '@kernspan/core';
const events = [];
const types = EVENT_TYPES.filter((type) => type !== 'task_begin');
const recorder = { name: 'recorder', apiVersion: 1, init({ on }) { for (const type of types) on(type, (event) => events.push(event)); } };
const session = setup({ subscribers: [recorder], backends: [[webgpu, { detail: process.env.DETAIL }]] });
process.once('beforeExit', () => session.finish());
process.on('exit', () => {
  session.finish({ abrupt: true });
  writeFileSync('events.json', JSON.stringify(process.env.BRIEF ? [] : events));
  writeFileSync('status.json', JSON.stringify(session.bus.status()));
});
`;

/** Runs a program on Dawn in a child process, with every event recorded. */
export async function trace(
  body,
  { detail = 'pass', brief = false, whole = false, nodeFlags = [], ...options } = {},
) {
  const cwd = project({ 'app.mjs': whole ? body : prelude(options) + body, 'recorder.mjs': RECORDER });
  const env = { DETAIL: detail, BRIEF: brief ? '1' : '' };
  const result = await node([...nodeFlags, '--import', './recorder.mjs', 'app.mjs'], { cwd, env });
  expect(result.status, result.stderr).toBe(0);
  expect(result.stderr).not.toContain('could not be traced');
  const load = (name) => JSON.parse(readFileSync(join(cwd, name), 'utf8'));
  return {
    ...result,
    ...view(load('events.json')),
    books: load('status.json').tasks,
    get printed() {
      return JSON.parse(result.stdout.trim().split('\n').at(-1));
    },
    untraced: () => node([...nodeFlags, 'app.mjs'], { cwd }),
  };
}
