import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { kernspan, project } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';
import { COUNTER, PUBLISH } from './programs';

function run(app, { flags = [], files = {}, ...options } = {}) {
  const cwd = project({ 'app.cjs': `${PUBLISH} ${app}`, 'count.mjs': `export default ${COUNTER}`, ...files });
  const running = kernspan(['run', '-o', 't.json', ...flags, '--', 'node', 'app.cjs'], { cwd, ...options });
  const report = async () =>
    JSON.parse((await kernspan(['report', 't.json', '--format', 'json'], { cwd })).stdout);
  return { running, cwd, report };
}

test('stdin, stdout, arguments and the exit status are left alone, and the summary goes to stderr', async () => {
  const cwd = project({
    'app.cjs': `${PUBLISH} kernel('step'); console.log(process.argv.slice(2).join('|')); process.stdin.pipe(process.stdout); process.exitCode = 7`,
  });
  const result = await kernspan(['run', '--', 'node', 'app.cjs', '-o', 'a b', '$HOME', '--'], {
    cwd,
    input: 'typed',
  });
  expect(result).toMatchObject({ status: 7, stdout: '-o|a b|$HOME|--\ntyped' });
  const [trace] = readdirSync(cwd).filter((name) => /^kernspan-\d{8}-\d{6}-\d+\.json$/.test(name));
  expect(result.stderr).toMatch(/step +1 +1\.00 µs/);
  expect(result.stderr).toContain(`kernspan report ${trace}`);
});

test('children and workers share one file, one clock, one set of IDs and one run of each subscriber', async () => {
  const app = `const { isMainThread, Worker } = require('worker_threads');
    if (process.argv[2]) kernel('2 child');
    else if (!isMainThread) kernel('3 worker');
    else {
      kernel('1 main');
      require('child_process').execSync('node app.cjs child');
      new Worker("require('./app.cjs')", { eval: true }).on('exit', () => kernel('4 main'));
    }`;
  const order = `export default { name: 'order', apiVersion: 1, init({ on }) {
    const seen = [], threads = new Set();
    on('queue_create', ({ thread }) => threads.add(thread.pid + '/' + thread.threadId));
    on('task_timing', (event) => seen.push(event));
    const distinct = (key) => new Set(seen.map((event) => event[key])).size;
    return { finish: () => console.log(seen.sort((a, b) => a.timing.start - b.timing.start).map(({ name }) => name).join(),
      distinct('taskId'), distinct('queueId'), threads.size) };
  } }`;
  const { running, report } = run(app, {
    flags: ['--subscriber', './order.mjs'],
    files: { 'order.mjs': order },
  });
  expect((await running).stdout).toBe('1 main,2 child,3 worker,4 main 4 3 3\n');
  expect(await report()).toMatchObject({ complete: true, tasks: { total: 4, timed: 4 } });
});

describe.skipIf(process.platform === 'win32')('signals', () => {
  const BUSY = `kernel('done'); queue.begin('pending', { onDevice: true }).end(); bus.flush(); require('fs').writeSync(1, process.pid + ' ready'); for (;;);`;

  test.each([
    ['SIGINT', 'kernspan'],
    ['SIGTERM', 'kernspan'],
    ['SIGINT', 'the group'],
    ['SIGKILL', 'the program'],
  ])('%s to %s ends a busy program the same way, and keeps what was handed over', async (signal, target) => {
    const { running, report } = run(BUSY, { detached: true });
    const program = Number.parseInt(await running.printed('ready'), 10);
    const { pid } = running.child;
    process.kill({ kernspan: pid, 'the group': -pid, 'the program': program }[target], signal);
    expect(await running).toMatchObject({ status: null, signal });
    expect((await report()).tasks).toEqual({
      total: 2,
      timed: 1,
      unknown: { process_exited: 1 },
      dropped: 0,
    });
  });

  test('a program that handles a signal gets it once, whoever it was sent to', async () => {
    const app = `let count = 0; const alive = setInterval(() => {}, 1000);
      process.on('SIGINT', () => console.log('got ' + ++count));
      process.on('SIGTERM', () => { clearInterval(alive); console.log('total ' + count); });
      console.log('ready');`;
    const { running } = run(app, { detached: true });
    const { pid } = running.child;
    await running.printed('ready');
    process.kill(-pid, 'SIGINT');
    await running.printed('got 1');
    // Long enough for a second, wrongly forwarded copy to arrive.
    await new Promise((resolve) => setTimeout(resolve, 500));
    process.kill(pid, 'SIGINT');
    await running.printed('got 2');
    process.kill(pid, 'SIGTERM');
    expect(await running).toMatchObject({ status: 0, stdout: 'ready\ngot 1\ngot 2\ntotal 2\n' });
  });
});

test("work published in the program's own exit listener is kept", async () => {
  const { running } = run(`process.on('exit', () => kernel('last'))`, {
    flags: ['--subscriber', './count.mjs'],
  });
  expect((await running).stderr).toContain('saw last\n');
});

test("a subscriber's stray error or endless finish costs neither the trace nor the status", async () => {
  const wild = `export default { name: 'wild', apiVersion: 1, init({ on }) {
    on('task_end', () => { setTimeout(() => { throw new Error('stray'); }); Promise.reject(new Error('stray')); });
    return { finishTimeoutMs: 100, finish: () => new Promise(() => setInterval(() => {}, 10)) };
  } }`;
  const { running, report } = run(`kernel('a'); process.exitCode = 3`, {
    flags: ['--subscriber', './wild.mjs'],
    files: { 'wild.mjs': wild },
  });
  const { status, stderr } = await running;
  expect(status).toBe(3);
  expect(stderr.match(/stray|did not finish/g)).toEqual(['stray', 'did not finish']);
  expect((await report()).tasks.timed).toBe(1);
});

test("a backend's launch half sets the command's environment, and its init half runs in the program", async () => {
  const backend = `await 0; export default { name: 'mine', apiVersion: 1,
    launch({ bus, env, options }) { env.FROM_LAUNCH = options.word; bus.createQueue({ backend: 'mine' }).begin('launch').end(); },
    init({ bus, options }) { bus.createQueue({ backend: 'mine' }).begin('init ' + options.word).end(); } }`;
  const { running } = run(`console.log(process.env.FROM_LAUNCH, process.title)`, {
    flags: ['--backend', './my b.mjs?word=a%26b', '--subscriber', './count.mjs'],
    files: { 'my b.mjs': backend },
    env: { NODE_OPTIONS: '--title=kept' },
  });
  const { stdout, stderr } = await running;
  expect(stdout).toBe('a&b kept\n');
  expect(stderr).toContain('saw init a&b,launch\n');
});

test('plugins load by package name from the project, also one that is exported for import only', async () => {
  const cwd = project({
    'node_modules/mine/package.json': JSON.stringify({ name: 'mine', exports: { import: './p.mjs' } }),
    'node_modules/mine/p.mjs': `export default ${COUNTER}`,
  });
  const { stderr } = await kernspan(['run', '--', 'node', '-e', '0'], {
    cwd,
    env: { KERNSPAN_SUBSCRIBERS: 'mine?tag=!' },
  });
  expect(stderr).toContain('saw !\n');
});

test('--filter applies in the program', async () => {
  const { running, report } = run(`kernel('keep'); kernel('skip')`, { flags: ['--filter', 'k*'] });
  await running;
  expect((await report()).kernels.map(({ name }) => name)).toEqual(['keep']);
});

test('with no GPU work it says so, why that may be, and which backend to turn on', async () => {
  const { status, stderr } = await run('').running;
  expect(status).toBe(0);
  expect(stderr).toMatch(/No GPU work was seen[\s\S]*kernspan doctor[\s\S]*--backend hip/);
});

test('KERNSPAN_ENABLE=0 only runs the command', async () => {
  const { running, cwd } = run(`console.log(bus.active); process.exitCode = 3`, {
    env: { KERNSPAN_ENABLE: '0' },
  });
  expect(await running).toMatchObject({ status: 3, stdout: 'false\n', stderr: '' });
  expect(readdirSync(cwd)).not.toContain('t.json');
});

test.each([
  [['--', 'no-such-program'], 127, 'no such executable'],
  [['--subscriber', 'otpl', '--', 'node'], 2, 'Did you mean "otlp"?'],
  [['--subscriber', 'console?colour', '--', 'node'], 2, 'has no option "colour"'],
  [['--backend', 'webgpu?detail=all', '--', 'node'], 2, 'cannot be "all"'],
  [['--filter', 'kind:x', '--', 'node'], 2, 'unknown kind'],
  [['--per-kernal', '--', 'node'], 2, 'Did you mean --per-kernel?'],
  [[], 2, 'missing required argument'],
])('run %j fails with its cause, and leaves an earlier trace alone', async (args, status, cause) => {
  const cwd = project({ 't.json': 'earlier' });
  const result = await kernspan(['run', '-o', 't.json', ...args], { cwd });
  expect(result).toMatchObject({ status, stderr: expect.stringContaining(cause) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(readFileSync(join(cwd, 't.json'), 'utf8')).toBe('earlier');
});

test('nothing is left in the temporary folder', async () => {
  const TMPDIR = project({ 'node_modules/.keep': '' });
  await run(`kernel('a'); process.kill(process.pid, 'SIGTERM')`, { env: { TMPDIR } }).running;
  expect(readdirSync(TMPDIR)).toEqual(['node_modules']);
});
