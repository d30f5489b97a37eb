import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { exec, lacks, node, project } from 'kernspan-test-support';
import { fuzzing } from 'kernspan-test-support/fuzz';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hasChannel, openChannel } from '../src';
import { compiledProgram, compiler, recordedBus } from './support';

function listen(options = {}) {
  const recorded = recordedBus();
  const env = {};
  const directory = join(project(), 'a folder: with spaces');
  mkdirSync(directory);
  const { finish } = openChannel({ bus: recorded.bus, backend: 'test', env, directory, ...options });
  onTestFinished(finish);
  const folder = env.KERNSPAN_TEST_CHANNEL.replace(/^\d+:\d+:/, '');
  return { ...recorded, env, directory, folder, finish, tasks: () => recorded.bus.status().tasks };
}

describe.skipIf(lacks(compiler))('the channel', () => {
  const program = compiledProgram();
  /** The reader cannot run meanwhile. */
  const runUnread = (args, env) => execFileSync(program, args, { env, encoding: 'utf8' });

  test('carries queues, regions, submissions, executions, edges and diagnostics', async () => {
    const { env, finish, of, bus } = listen();
    const before = bus.now();
    const running = exec(program, ['everything'], { env });
    await running;
    const after = bus.now();
    finish();

    const thread = { pid: running.child.pid, threadId: 0, name: 'program' };
    expect(of('queue_create')).toMatchObject([
      { backend: 'test', name: 'thread', device: undefined, thread },
      { device: 'Test card', nativeHandle: '0x10', attributes: { detail: 'kernel', intrusive: false } },
      { name: 'stream 2' },
    ]);
    expect(of('queue_destroy').map((event) => event.name)).toEqual(['stream 1', 'thread', 'stream 2']);
    const [region, call, kernel] = of('task_begin');
    const zero = region.time;
    expect(zero).toBeGreaterThan(before);
    expect(zero).toBeLessThan(after);
    expect(of('task_end').find((event) => event.kind === 'region').time).toBe(zero + 50);
    expect(of('edge')).toMatchObject([{ fromTaskId: call.taskId, toTaskId: kernel.taskId }]);
    const inRegion = { parentId: region.taskId, regions: ['step "é"\n'] };
    expect(of('task_timing')).toMatchObject([
      {
        kind: 'copy',
        ...inRegion,
        submissionSeen: false,
        attributes: { bytes: 5e9, direction: 'upload' },
        timing: { start: zero + 100, end: zero + 116, belowResolution: true },
      },
      {
        name: 'saxpy',
        ...inRegion,
        submissionSeen: true,
        beginTime: zero + 10,
        attributes: { workgroups: [4, 2, 1], fullName: 'saxpy(int, float, float*, float*)' },
        timing: { start: zero + 200, end: zero + 1200, clock: 'test_clock', uncertainty: 7, floor: 90 },
      },
      { name: 'f', timing: { status: 'unknown', reason: 'driver_error', checkedStatus: -3 } },
      { kind: 'fill', timing: { reason: 'queue_destroyed' } },
      { name: 'pending', timing: { reason: 'process_exited' } },
    ]);
    expect(of('diagnostic')).toMatchObject([
      { level: 'error', code: 'test_fault', message: 'It broke.', droppedTasks: 2, lostEvents: 3 },
    ]);
  });

  test('loses nothing from many threads, forks and child processes', async () => {
    const { env, finish, of, tasks } = listen();
    await exec('sh', ['-c', '"$0" crowd 500 & "$0" crowd 500; wait', program], { env });
    finish();
    expect(tasks()).toMatchObject({ total: 16_000, timed: 16_000 });
    expect(new Set(of('queue_create').map((event) => event.thread.pid)).size).toBe(18);
    const durations = of('task_timing')
      .filter((event) => event.name === 'thread 3')
      .map(({ timing }) => timing.end - timing.start - 1000);
    expect(durations.reduce((sum, value) => sum + value)).toBe(499 * 500);
  });

  test('counts what a full channel drops, and never waits', () => {
    const { env, finish, tasks, warnings } = listen({ bufferMiB: 1 / 16 });
    expect(runUnread(['burst', '5000'], env)).toBe('done\n');
    finish();
    expect(tasks().total).toBe(5000);
    expect(tasks().timed).toBeGreaterThan(500);
    expect(tasks().dropped).toBe(5000 - tasks().timed);
    expect(warnings).toEqual([expect.stringContaining('test?bufferMiB=')]);
  });

  test('reuses a small channel as it is read, and keeps each name with its task', async () => {
    const { env, finish, tasks, of } = listen({ bufferMiB: 10_001 / 2 ** 20 });
    await exec(program, ['steady', '400'], { env });
    finish();
    expect(tasks().timed + tasks().dropped).toBe(4000);
    expect(tasks().timed).toBeGreaterThan(200);
    const steps = of('task_timing').map((event) => Number(event.name.split(' ')[1]));
    expect(steps).toEqual(steps.toSorted((a, b) => a - b));
  });

  test('keeps names right when there are more than its table holds', () => {
    const { env, finish, of } = listen();
    runUnread(['names', '17000'], env);
    finish();
    const names = of('task_timing').map((event) => event.name);
    expect(names).toEqual(Array.from({ length: 34_000 }, (_, index) => `kernel ${index % 17_000}`));
  });

  test('keeps what a killed program handed over, and says that the rest is lost', async () => {
    const { env, tasks, of, bus } = listen();
    const running = exec(program, ['hold', '300'], { env });
    await running.printed('holding');
    running.child.kill('SIGKILL');
    await running;
    await vi.waitFor(() => expect(of('queue_destroy')).toHaveLength(1), 10_000);
    expect(tasks()).toMatchObject({ total: 300, timed: 300 });
    expect(of('diagnostic')).toMatchObject([{ code: 'records_not_flushed' }]);
    expect(bus.status().lostEvents).toBe(1);
  });

  test.each(['hold', 'hold-and-exit'])('gets the last records of a collector: %s', async (mode) => {
    const { env, finish, of } = listen();
    const running = exec(program, [mode, '1'], { env });
    await (mode === 'hold' ? running.printed('holding') : running);
    finish();
    expect(of('task_timing').map((event) => event.name)).toEqual(['handed over', 'last']);
    expect(of('diagnostic')).toEqual([]);
  });

  test('leaves the program unharmed when the reader is killed', async () => {
    const cwd = project({
      'reader.mjs': `import { getBus } from '@kernspan/core';
        import { openChannel } from '@kernspan/native-agent';
        const env = {};
        openChannel({ bus: getBus(), backend: 'test', env, directory: '.', bufferMiB: 1 / 128 });
        console.log(JSON.stringify(env));
        setInterval(() => {}, 1000);`,
    });
    const reader = node(['reader.mjs'], { cwd });
    const running = exec(program, ['steady', '300'], { env: JSON.parse(await reader.printed('\n')) });
    await running.printed('started');
    reader.child.kill('SIGKILL');
    expect(await running).toMatchObject({ status: 0, stdout: 'started\ndone\n', stderr: '' });
  });

  test('is private to the user, makes no file until used, and leaves none', () => {
    const { env, finish, directory, folder } = listen();
    expect(hasChannel('test', env)).toBe(true);
    expect(readdirSync(directory)).toEqual([]);
    runUnread(['burst', '1'], env);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(statSync(join(folder, readdirSync(folder)[0])).mode & 0o777).toBe(0o600);
    finish();
    expect(readdirSync(directory)).toEqual([]);
    expect(hasChannel('test', env)).toBe(false);
  });

  test('refuses a folder that others can enter', () => {
    const { env, folder } = listen();
    mkdirSync(folder);
    execFileSync('chmod', ['755', folder]);
    expect(runUnread(['burst', '1'], env)).toBe('done\n');
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each(['nonsense', '1:1:', '4096:0:/no/such/folder'])('ignores the address %j', (address) => {
    expect(runUnread(['everything'], { KERNSPAN_TEST_CHANNEL: address })).toBe('done\n');
  });

  test.each([
    [200, { timed: 10 }, []],
    [1, { timed: 0 }, [expect.stringContaining('no room')]],
  ])('survives a file size limit of %i blocks', async (blocks, expectedTasks, expectedWarnings) => {
    const { env, finish, tasks, warnings } = listen();
    const result = await exec('sh', ['-c', `ulimit -f ${blocks}; exec "$0" burst 10`, program], { env });
    finish();
    expect(result.status).toBe(0);
    expect(tasks()).toMatchObject(expectedTasks);
    expect(warnings).toEqual(expectedWarnings);
  });

  function sampleFile() {
    const { env, folder } = listen({ bufferMiB: 1 / 256 });
    runUnread(['everything'], env);
    return readFileSync(join(folder, readdirSync(folder)[0]));
  }

  function readBack(bytes, directory) {
    const recorded = recordedBus();
    const env = {};
    const channel = openChannel({ bus: recorded.bus, backend: 'test', env, directory });
    const folder = env.KERNSPAN_TEST_CHANNEL.replace(/^\d+:\d+:/, '');
    mkdirSync(folder, { mode: 0o700 });
    writeFileSync(join(folder, '1-1.ring'), bytes);
    channel.finish();
    return recorded;
  }

  test('names a format version that it does not know', () => {
    const bytes = sampleFile();
    bytes.writeUInt32LE(2, 8);
    expect(readBack(bytes, project()).warnings).toEqual([expect.stringContaining('version 2, not 1')]);
  });

  test('skips a record of a type that it does not know', () => {
    const bytes = sampleFile();
    const head = bytes.readUInt32LE(64);
    bytes.writeUInt32LE(12, 4096 + head);
    bytes.writeUInt32LE(99, 4096 + head + 4);
    bytes.writeUInt32LE(head + 12, 64);
    const { warnings, of } = readBack(bytes, project());
    expect(warnings).toEqual([]);
    expect(of('task_timing')).toHaveLength(5);
  });

  test('fuzz: keeps the order of events and the books, whatever bytes it is given', () => {
    const sample = sampleFile();
    const directory = project();
    const inHeader = fc.integer({ min: 0, max: 87 });
    const inRecords = fc.integer({ min: 4096, max: 4096 + sample.readUInt32LE(64) });
    const place = fc.oneof({ arbitrary: inHeader, weight: 1 }, { arbitrary: inRecords, weight: 12 });
    const byte = fc.oneof(fc.nat(9), fc.nat(255), fc.constant(255));
    const edits = fc.array(fc.tuple(place, byte), { minLength: 1, maxLength: 6 });
    const length = fc.option(fc.nat(sample.length), { freq: 2 });
    let refused = 0;
    const holds = (changes, cut) => {
      const bytes = Buffer.from(sample);
      for (const [at, value] of changes) bytes[at] = value;
      const { events, bus, of } = readBack(
        cut !== null && cut % 8 === 0 ? bytes.subarray(0, cut) : bytes,
        directory,
      );
      expect(bus.status()).toMatchObject({ liveQueues: 0, tasks: { pending: 0 } });
      expect(of('task_end')).toHaveLength(of('task_begin').length);
      expect(of('task_timing')).toHaveLength(of('task_begin').filter((event) => event.onDevice).length);
      expect(events.every((event) => Number.isFinite(event.time ?? 0))).toBe(true);
      expect(of('task_timing').some(({ timing }) => timing.end < timing.start)).toBe(false);
      const complaint = of('diagnostic').find((event) => event.code === 'channel_unreadable');
      // The parser's own words, never those of an error that it ran into.
      if (complaint) expect(complaint.message).toMatch(/cannot be read \((an?|it|its) /);
      if (complaint) refused++;
    };
    const { seed, numRuns } = fuzzing(1000);
    fc.assert(fc.property(edits, length, holds), { seed, numRuns });
    expect(refused).toBeGreaterThan(numRuns / 10);
    expect(refused).toBeLessThan(numRuns * 0.9);
  });
});
