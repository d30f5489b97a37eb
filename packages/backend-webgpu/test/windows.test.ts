import { adapterEnv, lacks, node, project } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';
import { getProfiler } from '../src';
import { prelude, trace } from './dawn';
import { duration } from './view';

describe.skipIf(lacks(adapterEnv))('profiling windows on Dawn', () => {
  test('the window contract holds, nesting included, with no subscriber', async () => {
    const cwd = project({
      'setup.mjs': `
        import webgpu from '@kernspan/backend-webgpu';
        import { setup } from '@kernspan/core';
        setup({ backends: [webgpu] });`,
      'app.mjs': `${prelude()}
        import { getProfiler } from '@kernspan/backend-webgpu';
        import { runConformance, windowConformance } from '@kernspan/testing';
        const k = kernel('k', { turns: 50000 });
        const other = await open();
        print(await runConformance(windowConformance(() => ({
          profiler: getProfiler(device),
          otherStream: getProfiler(other),
          launch(count) { for (let i = 0; i < count; i++) k.launch(); },
          drain: () => queue.onSubmittedWorkDone(),
        }))));`,
    });
    const { stdout, stderr } = await node(['--import', './setup.mjs', 'app.mjs'], { cwd });
    const cases = JSON.parse(stdout || stderr);
    expect(cases.map(({ id }) => id)).toContain('nesting');
    expect(cases.filter(({ failure }) => failure)).toEqual([]);
  });

  test('a window spans its passes, says why if it cannot, and shares a tracer that is already there', async () => {
    const run = await trace(`
      import webgpu, { getProfiler } from '@kernspan/backend-webgpu';
      import { setup } from '@kernspan/core';
      const session = setup({ backends: [webgpu] });
      const profiler = getProfiler();
      const k = kernel('k');
      const time = (fn) => profiler.profile('w', fn).timing;
      const results = [
        await time(() => { k.launch(); k.launch(); }),
        await time(() => {}),
        await time(() => queue.writeBuffer(k.buffer, 0, new Uint32Array(1))),
        await time(() => { k.launch(); const e = k.encode(); e.popDebugGroup(); queue.submit([e.finish()]); }),
      ];
      await session.finish();
      const last = time(() => k.launch());
      device.destroy();
      print([...results, await last]);`);
    const [both, ...others] = run.printed;
    expect(duration({ timing: both })).toBe(run.timings[1].timing.end - run.timings[0].timing.start);
    expect(others.map((timing) => timing.reason)).toEqual([
      'empty_command',
      'timestamps_unsupported',
      'invalid_submit',
      'queue_destroyed',
    ]);
    expect(run.timings).toHaveLength(5);
  });
});

test('asking for a profiler before the set-up names the fix', () => {
  expect(() => getProfiler()).toThrow(/no traced WebGPU device. Call setup/);
  expect(() => getProfiler({})).toThrow(/not a traced WebGPU device/);
});
