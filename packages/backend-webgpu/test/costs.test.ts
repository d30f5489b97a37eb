import { adapterEnv, lacks } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';
import { trace } from './dawn';
import { scripted, steady } from './scripted-device';

const hostTime = (task) => task.time - task.beginTime;

describe.skipIf(lacks(adapterEnv))('costs other than passes, on Dawn', () => {
  test("allocations, fills and copies are tasks on the kernel's queue, in order, with bytes and direction", async () => {
    const run = await trace(`
      const k = kernel('k');
      const make = (size, usage, mappedAtCreation) => device.createBuffer({ size, usage, mappedAtCreation });
      const big = make(1024, U.COPY_SRC | U.COPY_DST, true);
      const staging = make(64, U.MAP_WRITE | U.COPY_SRC, true);
      const result = make(512, U.MAP_READ | U.COPY_DST);
      const texture = device.createTexture({ size: [4, 2], format: 'rgba16float', usage: 3 });
      big.unmap();
      staging.unmap();
      queue.writeBuffer(big, 0, new Float32Array(8), 2);
      queue.writeBuffer(big, 0, new ArrayBuffer(32), 4, 8);
      queue.writeTexture({ texture }, new Uint8Array(32), {}, { width: 4 });
      device.createCommandEncoder().clearBuffer(big);
      const encoder = device.createCommandEncoder();
      encoder.clearBuffer(big, 24);
      encoder.copyBufferToBuffer(staging, big);
      encoder.copyBufferToBuffer(big, 0, k.buffer, 0, 16);
      k.encode({}, encoder);
      encoder.copyTextureToBuffer({ texture }, { buffer: result, bytesPerRow: 256 }, [4, 2]);
      queue.submit([encoder.finish()]);`);
    const tasks = run.ofType('task_end').filter((task) => task.kind !== 'compile');
    expect(
      tasks.map(({ name, kind, attributes: a }) => [name, kind, a.bytes, a.direction].join(' ').trim()),
    ).toEqual([
      'createBuffer alloc 16',
      'createBuffer alloc 1024',
      'createBuffer alloc 64',
      'createBuffer alloc 512',
      'createTexture alloc 64',
      'mappedAtCreation copy 1024 upload',
      'writeBuffer copy 24 upload',
      'writeBuffer copy 8 upload',
      'writeTexture copy 32 upload',
      'clearBuffer fill 1000',
      'copyBufferToBuffer copy 64 upload',
      'copyBufferToBuffer copy 16 device',
      'k kernel',
      'copyTextureToBuffer copy 64 readback',
    ]);
    expect(tasks.filter((task) => task.onDevice).map((task) => task.name)).toEqual(['k']);
    expect(new Set(tasks.map((task) => task.queueId)).size).toBe(1);
    expect(run.ofType('diagnostic')).toEqual([]);
  });

  test('waiting for a long kernel is apart from the four-byte copy, and is linked to that kernel', async () => {
    const run = await trace(`
      const slow = kernel('slow', { turns: 30000000 });
      const [four, out] = [U.COPY_SRC, U.MAP_READ | U.COPY_DST].map((usage) => device.createBuffer({ size: 4, usage }));
      slow.launch();
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(four, out);
      queue.submit([encoder.finish()]);
      slow.launch({ label: 'later' });
      await out.mapAsync(1);`);
    const [[wait], [copy], [slow]] = [run.tasks('wait'), run.tasks('copy'), run.timings];
    expect(run.ofType('edge')).toMatchObject([{ fromTaskId: slow.taskId, toTaskId: wait.taskId }]);
    expect(wait.time).toBeGreaterThanOrEqual(slow.timing.end);
    expect(copy.time).toBeLessThanOrEqual(wait.beginTime);
    expect(copy.attributes).toEqual({ bytes: 4, direction: 'readback' });
    // The awaited kernel's time came before the wait ended, and the wait did not include the later kernel.
    const order = run.events.filter((event) => event.type === 'task_timing' || event.kind === 'wait');
    expect(order.map((event) => event.name)).toEqual(['slow', 'mapAsync', 'later']);
  });

  test('500 small round trips are counted, and their passes are timed', async () => {
    const run = await trace(`
      const k = kernel('k');
      for (let i = 0; i < 250; i++) await read(k.buffer, k.encode());
      await Promise.all(Array.from({ length: 250 }, () => read(k.buffer, k.encode())));
      process.exit(0);`);
    expect(
      run.tasks('copy').filter(({ attributes: a }) => a.direction === 'readback' && a.bytes === 16),
    ).toHaveLength(500);
    expect(run.tasks('wait')).toHaveLength(500);
    expect(run.books).toMatchObject({ total: 500, timed: 500 });
  });

  test('promises settle in the same order and with the same errors as untraced', async () => {
    const run = await trace(`
      const k = kernel('k');
      const log = [];
      const note = (name, promise) => promise.then((value) => log.push([name, value]), (error) => log.push([name, error.name]));
      const [a, b] = [0, 1].map(() => device.createBuffer({ size: 16, usage: U.MAP_READ | U.COPY_DST }));
      const encoder = k.encode();
      for (const to of [a, b]) encoder.copyBufferToBuffer(k.buffer, to);
      queue.submit([encoder.finish()]);
      const all = [note('a', a.mapAsync(1)), note('b', b.mapAsync(1)), note('done', queue.onSubmittedWorkDone())];
      b.unmap();
      await Promise.all(all);
      await note('pipeline', device.createComputePipelineAsync({ layout: 'auto', compute: { module: device.createShaderModule({ code: '' }) } }));
      for (const bad of [() => queue.submit(), () => queue.submit([1]),  () => device.createCommandEncoder().beginRenderPass({})]) {
        try { bad(); } catch (error) { log.push(String(error)); }
      }
      print(log);`);
    expect(run.printed.slice(0, 4).map(([name]) => name)).toEqual(['b', 'a', 'done', 'pipeline']);
    expect(run.stdout).toBe((await run.untraced()).stdout);
    expect(run.tasks('wait')).toHaveLength(3);
  });

  test('a leaked buffer shows in the live bytes, by label and site; destroyed and collected ones do not', async () => {
    const run = await trace(
      `const make = (label) => device.createBuffer({ label, size: 1000, usage: U.COPY_DST });
       globalThis.leaks = [];
       for (let i = 0; i < 5; i++) {
         leaks.push(make('leak'));
         const freed = make('freed');
         freed.destroy();
         freed.destroy();
       }
       (() => void make('dropped'))();
       leaks.push(device.createTexture({ label: 'mips', size: [4, 4], mipLevelCount: 3, format: 'rgba8unorm', usage: 4 }));
       for (let i = 0; i < 5; i++) { await new Promise((resolve) => setTimeout(resolve, 1)); gc(); }`,
      { nodeFlags: ['--expose-gc'] },
    );
    const live = {};
    for (const { attributes } of run.ofType('counter'))
      live[attributes.label] = (live[attributes.label] ?? 0) + attributes.delta;
    expect(live).toEqual({ leak: 5000, freed: 0, dropped: 0, mips: 84 });
    const buffers = run.ofType('counter').filter((event) => event.name === 'buffer_bytes');
    expect(Math.max(...buffers.map((event) => event.value))).toBe(6000);
    expect(buffers.at(-1)).toMatchObject({
      value: 5000,
      site: { function: 'make', file: expect.stringMatching(/app\.mjs$/) },
    });
  });

  test('compilation is a task of its own, and only the async call is said to cover it', async () => {
    const run = await trace(`
      kernel('blocking', { shaderLabel: 'shader' }).launch();
      const module = device.createShaderModule({ code: '@compute @workgroup_size(1) fn go() {}' });
      const pending = device.createComputePipelineAsync({ label: 'async', layout: 'auto', compute: { module } });
      device.createBuffer({ size: 4, usage: 8 });
      const pipeline = await pending;
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.dispatchWorkgroups(2, 3);
      pass.end();
      queue.submit([encoder.finish()]);`);
    const compiles = run.tasks('compile');
    expect(compiles.map(({ attributes: a }) => `${a.stage} ${a.async}`)).toEqual([
      'shader false',
      'pipeline false',
      'shader false',
      'pipeline true',
    ]);
    expect(compiles[3].time).toBeGreaterThan(run.tasks('alloc').at(-1).time);
    expect(compiles.every((task) => !task.onDevice && hostTime(task) > 0)).toBe(true);
    expect(run.results).toEqual(['blocking: timed', 'async: timed']);
    expect(run.timings.map((event) => event.site)).toEqual([compiles[1].site, compiles[3].site]);
    expect(run.timings[1].attributes.workgroups).toEqual([2, 3, 1]);
  });

  test('a pass belongs to the region that encoded it, also after an await', async () => {
    const run = await trace(`
      import { region } from '@kernspan/core';
      const k = kernel('k');
      const commands = await region('outer', async () => {
        await queue.onSubmittedWorkDone();
        return region('inner', () => k.encode().finish());
      });
      const outside = k.encode().finish();
      region('submit', () => queue.submit([commands, outside]));`);
    expect(run.timings.map((event) => event.regions)).toEqual([['outer', 'inner'], undefined]);
  });
});

test('events are handed over ahead of a wait only where waits leave the program idle', async () => {
  let flushes = 0;
  const init = ({ on }) => {
    on('task_end', () => {});
    return { flush: () => void flushes++ };
  };
  const gpu = await scripted({ stamp: steady() }, { subscriber: { name: 'flushes', apiVersion: 1, init } });
  const wait = async (ns) => {
    gpu.launch('k');
    flushes = 0;
    const done = gpu.device.queue.onSubmittedWorkDone();
    const ahead = flushes;
    gpu.host.now += ns;
    await done;
    return [ahead, flushes - ahead];
  };

  // Each wait goes by the one before it.
  expect(await wait(1e6)).toEqual([0, 1]);
  expect(await wait(50e3)).toEqual([1, 1]);
  expect(await wait(1e6)).toEqual([0, 1]);
  // A program with two waits open is not idle during either.
  expect((await Promise.all([wait(1e6), wait(1e6)])).map(([ahead]) => ahead)).toEqual([1, 0]);
});
