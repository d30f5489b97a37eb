import { join } from 'node:path';
import { kernspan, node, project, root } from 'kernspan-test-support';
import { sanitizerEnv } from 'kernspan-test-support/native';
import { describe, expect, it } from 'vitest';
import { build, noStandIn } from './support';

const prelude = `
  const metal = require(${JSON.stringify(join(root, 'tooling/stand-ins/metal/index.cjs'))}).loadStandIn();
  const { createObserver } = require('@kernspan/backend-metal');
  const queue = metal.queue('main');`;

async function runScript(script) {
  return node(['-e', prelude + script], { cwd: project(), env: { METAL_STAND_IN: await build() } });
}

describe.skipIf(noStandIn)('a process that observes Metal', () => {
  it.each(['address', 'thread'])(
    'survives threads, dying workers and an exit with work in flight, under the %s sanitizer',
    async (sanitizer) => {
      const env = { ...sanitizerEnv(sanitizer), METAL_STAND_IN: await build(sanitizer) };
      const { status, stdout, stderr } = await node([join(__dirname, 'fixtures/stress.mjs')], { env });
      expect({ status, report: stderr.replace(/^kernspan: More than \d+ Metal.*\n/gm, '') }).toEqual({
        status: 0,
        report: '',
      });
      const books = JSON.parse(stdout);
      expect(books).toMatchObject({ selfTest: true, missing: 0, pending: 0, liveQueues: 0 });
      expect(books.total).toBe(1000 + 7 * 101 + 2 * 600);
    },
  );

  it('is traced unedited by kernspan run, each command once although a worker has the backend too', async () => {
    const standIn = await build();
    const cwd = project({
      'app.cjs': `${prelude}
        const { Worker, isMainThread } = require('node:worker_threads');
        if (isMainThread) new Worker(__filename).on('exit', () => metal.run(queue, { label: 'last', wait: false }));
        else for (let i = 0; i < 3; i++) metal.run(queue, { label: 'in worker', microseconds: 2000 });`,
    });
    const env = { METAL_STAND_IN: standIn, LD_PRELOAD: standIn };
    const args = ['run', '--backend', 'metal', '-o', 't.json', '--', process.execPath, 'app.cjs'];
    expect(await kernspan(args, { cwd, env })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('in worker'),
    });
    const { complete, tasks, kernels } = JSON.parse(
      (await kernspan(['report', 't.json', '--format', 'json'], { cwd })).stdout,
    );
    expect({ complete, tasks }).toMatchObject({ complete: true, tasks: { total: 4, timed: 4 } });
    expect(kernels.map(({ name, count }) => `${name} ${count}`).sort()).toEqual(['in worker 3', 'last 1']);
  });

  it('stays alive for a result that it awaits, and not for one that it does not', async () => {
    const result = await runScript(`
      const observer = createObserver({ hook: true, timing: true, sink: { command() {}, timing: (e) => console.log(e.timing.reason) } });
      observer.profiler.profile('w', () => metal.run(queue, { microseconds: 50000, wait: false })).timing.then((timing) => {
        console.log(timing.status);
        metal.send(queue, 'hold:', 1n);
        metal.run(queue, { wait: false });
      });`);
    expect(result).toMatchObject({ status: 0, stderr: '', stdout: 'undefined\navailable\nprocess_exited\n' });
  });
});

it.skipIf(process.platform === 'darwin')(
  'is unavailable without Metal, with the reason and the fix',
  async () => {
    const script = `
    import backend, { createObserver } from '@kernspan/backend-metal';
    import { setup } from '@kernspan/core';
    await setup({ backends: [backend] }).finish();
    console.log(JSON.stringify(backend.check({})));
    try { createObserver() } catch (error) { console.error(error.name, error.message) }`;
    const { status, stdout, stderr } = await node(['--input-type=module', '-e', script], { cwd: project() });
    const reason = 'Metal exists only on macOS. Use a Mac, or another backend on this system.';
    expect([status, JSON.parse(stdout)]).toEqual([0, { available: false, reason }]);
    expect(stderr).toBe(`kernspan: The metal backend is unavailable. ${reason}\nKernspanError ${reason}\n`);
  },
);
