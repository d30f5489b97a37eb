import { join } from 'node:path';
import { adapterEnv, kernspan, lacks, node, project, root } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';
import { prelude } from './dawn';

const PASSES = "const k = kernel('k'); for (let i = 0; i < 50; i++) k.launch();";
const WAITS = {
  mapAsync: 'await read(k.buffer);',
  onSubmittedWorkDone: 'await queue.onSubmittedWorkDone();',
};

async function report(cwd) {
  const { stdout, stderr } = await kernspan(['report', 'trace.json', '--format', 'json'], { cwd });
  return JSON.parse(stdout || stderr);
}

const starts = {
  run: (cwd) => kernspan(['run', '-o', 'trace.json', '--', 'node', 'app.mjs'], { cwd }),
  register: (cwd) =>
    node(['--import', 'kernspan/register', 'app.mjs'], {
      cwd,
      env: { KERNSPAN_SUBSCRIBERS: 'json?path=trace.json' },
    }),
};

describe.skipIf(lacks(adapterEnv))('work that was awaited keeps its time', () => {
  // The program signals itself and then spins, so nothing of the tracer's can run after the wait.
  const signal = (name) => `process.kill(process.pid, '${name}'); for (;;);`;
  const endings = [
    ['process.exit', 'mapAsync', 'process.exit(7);', 7],
    ['an uncaught error', 'onSubmittedWorkDone', 'throw new Error("mine");', 1],
    ['device.destroy', 'mapAsync', 'device.destroy();', 0],
    ['SIGINT', 'onSubmittedWorkDone', signal('SIGINT'), 'SIGINT'],
    ['SIGTERM', 'mapAsync', signal('SIGTERM'), 'SIGTERM'],
    ['SIGKILL', 'mapAsync', signal('SIGKILL'), 'SIGKILL'],
  ];
  describe.each(Object.keys(starts))('under %s', (mode) => {
    test.each(endings)('through %s after %s', async (_, wait, ending, expected) => {
      const cwd = project({ 'app.mjs': prelude() + PASSES + WAITS[wait] + ending });
      const result = await starts[mode](cwd);
      expect(result.signal ?? result.status, result.stderr).toBe(expected);
      expect((await report(cwd)).tasks).toMatchObject({ total: 50, timed: 50 });
    });
  });

  test('and work that was not is unknown, with its reason', async () => {
    const cwd = project({ 'app.mjs': `${prelude() + PASSES + WAITS.mapAsync} k.launch(); process.exit(0);` });
    await starts.run(cwd);
    expect((await report(cwd)).tasks).toMatchObject({ total: 51, timed: 50, unknown: { process_exited: 1 } });
  });

  test('in children and workers, each on a queue of its own in one trace', async () => {
    const cwd = project({
      'work.mjs': `${prelude()} kernel(process.argv[2] ?? 'main').launch(); await queue.onSubmittedWorkDone();`,
      'app.mjs': `
        import { execFileSync } from 'node:child_process';
        import { once } from 'node:events';
        import { Worker } from 'node:worker_threads';
        execFileSync(process.execPath, ['work.mjs', 'child']);
        await once(new Worker('./work.mjs', { argv: ['worker'] }), 'exit');`,
    });
    const result = await starts.run(cwd);
    expect(result.status, result.stderr).toBe(0);
    const { tasks, kernels, queues } = await report(cwd);
    expect(tasks).toMatchObject({ total: 2, timed: 2 });
    expect(kernels.map(({ name }) => name).sort()).toEqual(['child', 'worker']);
    expect(queues.filter(({ backend }) => backend === 'webgpu')).toHaveLength(2);
  });
});

describe('the check for doctor', () => {
  const check = async (options) => {
    const entry = join(root, 'packages/backend-webgpu/dist/index.cjs');
    const script = `require(${JSON.stringify(entry)}).default.check({ options: {} }).then((result) => console.log(JSON.stringify(result)))`;
    return JSON.parse((await node(['--eval', script], options)).stdout);
  };

  test.skipIf(lacks(adapterEnv))("times a real kernel with the project's own webgpu package", async () => {
    expect(await check({ cwd: project() })).toMatchObject({
      available: true,
      reason: null,
      device: 'google swiftshader',
      selfTest: { passed: true },
    });
  });

  test('says to install the package where it is missing', async () => {
    const result = await check({ cwd: project({ 'node_modules/other/index.js': '' }) });
    expect(result).toEqual({ available: false, reason: expect.stringContaining('npm install webgpu') });
  });

  test.skipIf(process.platform !== 'linux')(
    'says how to get a software adapter where there is none',
    async () => {
      const result = await check({ cwd: project(), env: { VK_ICD_FILENAMES: '/none.json' } });
      expect(result).toEqual({ available: false, reason: expect.stringContaining('VK_ICD_FILENAMES=') });
    },
  );
});
