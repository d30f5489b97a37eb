// These hold on any driver, real ones included.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { adoptStream, createStream, HipError } from '@kernspan/backend-hip';

const length = (timing) => timing.end - timing.start;
const refuses = (action, pattern) =>
  assert.throws(action, (error) => error instanceof HipError && pattern.test(error.message));

export default {
  'creating a stream announces a distinct ID and its native handle'({ open, ofType }) {
    const first = open({ name: 'first' });
    first.destroy();
    const second = open();
    const [one, two] = ofType('queue_create');
    assert.deepEqual([one.backend, one.name, one.device], ['hip', 'first', first.deviceName]);
    assert.deepEqual([BigInt(one.nativeHandle), BigInt(two.nativeHandle)], [first.handle, second.handle]);
    assert.ok(two.queueId > one.queueId);
  },

  async 'destructions are announced in their order, after the work in flight is timed'({
    open,
    spin,
    ofType,
    timings,
    events,
  }) {
    const [a, b, c, other] = ['a', 'b', 'c', 'other'].map((name) => open({ name }));
    spin(b, 20_000);
    for (const stream of [b, c, a]) stream.destroy();
    while (ofType('queue_destroy').length < 3) await other.synchronize();
    const destroyed = ofType('queue_destroy');
    assert.deepEqual(
      destroyed.map(({ name }) => name),
      ['b', 'c', 'a'],
    );
    assert.equal(destroyed[0].queueId, ofType('queue_create')[1].queueId);
    assert.ok(length(timings('spin')[0]) >= 19.9e6);
    assert.ok(events.indexOf(ofType('task_timing')[0]) < events.indexOf(destroyed[0]));
  },

  async "each task is a begin, an end and one timing, all with its own stream's queue"({
    open,
    spin,
    events,
    ofType,
  }) {
    const streams = [open(), open(), open()];
    for (let round = 0; round < 30; round++) spin(streams[round % 3], 10);
    await Promise.all(streams.map((stream) => stream.synchronize()));
    const begun = ofType('task_begin').filter(({ kind }) => kind === 'kernel');
    assert.equal(begun.length, 30);
    begun.forEach(({ taskId }, round) => {
      const { queueId } = ofType('queue_create')[round % 3];
      assert.deepEqual(
        events.filter((event) => event.taskId === taskId).map((event) => [event.type, event.queueId]),
        ['task_begin', 'task_end', 'task_timing'].map((type) => [type, queueId]),
      );
    });
  },

  async "an allocation's pair comes before the kernel's; fills, copies and host tasks are tasks too"({
    open,
    spin,
    events,
    ofType,
  }) {
    const stream = open();
    const buffer = stream.allocate(16);
    stream.fill(buffer, 1);
    stream.write(buffer, Uint8Array.of(9, 8, 7).subarray(1));
    spin(stream, 10);
    assert.equal(
      stream.run('prepare', () => 42, { kind: 'host' }),
      42,
    );
    assert.deepEqual([...new Uint8Array(stream.read(buffer), 0, 4)], [8, 7, 1, 1]);
    await stream.synchronize();
    buffer.destroy();
    const kinds = ['compile', 'alloc', 'fill', 'copy', 'kernel', 'host', 'wait', 'copy', 'wait'];
    assert.deepEqual(
      events.filter(({ type }) => /task_(begin|end)/.test(type)).map(({ type, kind }) => `${kind} ${type}`),
      kinds.flatMap((kind) => [`${kind} task_begin`, `${kind} task_end`]),
    );
    assert.deepEqual(
      ofType('task_timing').map(({ timing, attributes }) => [timing.status, attributes]),
      [
        { bytes: 16 },
        { bytes: 2, direction: 'upload' },
        { workgroups: [1, 1, 1], workgroupSize: [1, 1, 1] },
        { bytes: 16, direction: 'readback' },
      ].map((attributes) => ['available', attributes]),
    );
    assert.deepEqual(
      ofType('counter').map(({ value }) => value),
      [16, 0],
    );
  },

  'one source site has one ID, and its visits are numbered'({ open, ofType }) {
    const stream = open();
    const site = { file: `model-${Math.random()}.js`, function: 'step', column: 3 };
    for (const line of [1, 2, 1]) stream.run('step', () => {}, { site: { ...site, line } });
    const [first, second, third] = ofType('task_begin').filter(({ name }) => name === 'step');
    assert.deepEqual([first.instance, second.instance, third.instance], [1, 1, 2]);
    assert.ok(first.site.id === third.site.id && first.site.id !== second.site.id);
  },

  async 'times lie between submission and completion, in order, and no shorter than the kernel'({
    open,
    spin,
    bus,
    ofType,
  }) {
    const stream = open();
    spin(stream, 500, 100);
    await stream.synchronize();
    const finished = bus.now();
    let previous = 0;
    for (const { timing, beginTime } of ofType('task_timing')) {
      assert.ok(timing.start >= beginTime - 2000 && timing.start >= previous, 'starts too early');
      assert.ok(timing.end <= finished + timing.uncertainty, 'ends too late');
      assert.ok(length(timing) >= 498_000 && /^(hip|cuda)_event$/.test(timing.clock));
      previous = timing.end;
    }
    const lengths = ofType('task_timing').map(({ timing }) => length(timing));
    assert.equal(lengths.length, 100);
    assert.ok(Math.min(...lengths) < 520_000, `the shortest took ${Math.min(...lengths)} ns`);
  },

  async 'two streams run at once, and a wait between them is an edge that holds the waiter back'({
    open,
    spin,
    ofType,
    timings,
  }) {
    const [left, right] = [open(), open()];
    spin(left, 300_000);
    spin(right, 100);
    right.waitFor(left);
    spin(right, 100);
    await right.synchronize();
    await left.synchronize();
    const [long, beside, after] = ofType('task_timing').sort((a, b) => a.taskId - b.taskId);
    assert.ok(beside.timing.end < long.timing.end, 'they did not overlap');
    assert.ok(after.timing.start >= long.timing.end - after.timing.uncertainty - long.timing.uncertainty);
    assert.ok(length(after.timing) < 100e6, 'the wait was charged to the waiter');
    const edges = ofType('edge').filter(({ toTaskId }) => toTaskId === after.taskId);
    assert.deepEqual(
      edges.map(({ fromTaskId, queueId }) => [fromTaskId, queueId]),
      [[long.taskId, after.queueId]],
    );
    assert.equal(timings('spin').length, 3);
  },

  async 'results arrive by themselves while the event loop runs on'({ open, spin, timings }) {
    spin(open(), 200_000);
    let turns = 0;
    for (; timings('spin').length === 0; turns++) await sleep(1);
    assert.ok(turns > 1 && length(timings('spin')[0]) >= 199e6);
  },

  async "another library's stream is adopted, timed and left alive"({ driver, timings, ofType }) {
    const handle = driver.createStream();
    const address = driver.allocate(1 << 24);
    const stream = adoptStream(handle, { name: 'theirs' });
    assert.equal(adoptStream(handle), stream);
    stream.run('their fill', () => driver.fill(handle, address, 1 << 24), { kind: 'fill' });
    await stream.run('their later fill', () => sleep(1).then(() => driver.fill(handle, address, 1 << 24)));
    await stream.synchronize();
    stream.destroy();
    assert.ok(length(timings('their fill')[0]) > 2000 && length(timings('their later fill')[0]) > 2000);
    assert.equal(ofType('queue_create').length, 1);
    assert.equal(driver.synchronize(handle), 0);
  },

  async 'the default stream is adopted by name'({ open, spin, timings }) {
    open();
    const stream = adoptStream('default');
    spin(stream, 100);
    await stream.synchronize();
    stream.destroy();
    assert.deepEqual([stream.handle, timings('spin')[0].status], [0n, 'available']);
  },

  async 'mistakes with kernels and buffers are named, and refused work has no time'({
    open,
    driver,
    timings,
  }) {
    const stream = open();
    refuses(() => stream.compile('#error no', 'spin'), /kernel\.cpp.*error/);
    refuses(() => stream.compile(driver.SPIN, 'absent'), /no such kernel/);
    const kernel = stream.compile(driver.SPIN, 'spin');
    const buffer = stream.allocate(4);
    refuses(() => stream.launch(kernel, { grid: 0, block: 1 }), /The grid cannot be 0/);
    refuses(() => stream.launch(kernel, { grid: 1, block: 1, args: [5] }), /argument 0 has no C type/);
    refuses(() => stream.launch(kernel, { grid: 1, block: 4096 }), /Could not launch "spin"/);
    refuses(() => stream.write(buffer, new Uint8Array(5)), /at most the buffer's 4 bytes/);
    refuses(() => stream.allocate(2 ** 50), /Could not allocate/);
    buffer.destroy();
    refuses(() => stream.fill(buffer, 0), /buffer was destroyed/);
    stream.launch(kernel, { grid: 1, block: 1 });
    await stream.synchronize();
    assert.deepEqual(timings('spin')[0], { status: 'unknown', reason: 'invalid_submit', checkedStatus: 1 });
    assert.equal(timings('spin')[1].status, 'available');
  },

  async 'an error from the bracketed code passes through, and the task still ends'({ open, timings }) {
    const stream = open();
    const error = new Error('mine');
    const isMine = (thrown) => thrown === error;
    assert.throws(() => stream.run('throws', () => assert.fail(error)), isMine);
    await assert.rejects(
      stream.run('throws', () => Promise.reject(error)),
      isMine,
    );
    await stream.synchronize();
    await stream.run('outlives', async () => stream.destroy());
    assert.equal(timings('throws').length, 2);
    assert.equal(timings('outlives')[0].reason, 'queue_destroyed');
  },

  async 'a graph capture is undisturbed, also while earlier work is being read'({
    open,
    spin,
    driver,
    timings,
  }) {
    const [stream, other] = [open(), open()];
    spin(stream, 30_000);
    spin(other, 30_000);
    driver.beginCapture(stream.handle);
    const window = stream.profile('captured', () => spin(stream, 10, 3));
    await assert.rejects(stream.synchronize(), /capturing a graph/);
    while (timings('spin').length < 5) await sleep(5);
    assert.equal(driver.endCapture(stream.handle), 3);
    assert.deepEqual(await window.timing, { status: 'unknown', reason: 'graph_capture' });
    spin(stream, 10);
    await stream.synchronize();
    assert.deepEqual(
      timings('spin')
        .map(({ reason }) => reason ?? 'timed')
        .sort(),
      [...Array(3).fill('graph_capture'), ...Array(3).fill('timed')],
    );
  },

  async 'every device works, and the current device or context is never changed'({
    open,
    spin,
    driver,
    ofType,
    timings,
  }) {
    const count = driver.deviceCount();
    for (const before of [null, count - 1]) {
      driver.use(before);
      const expected = driver.current();
      const streams = Array.from({ length: count }, (_, device) => open({ device }));
      for (const stream of streams) {
        stream.waitFor(streams[0]);
        spin(stream, 100);
        await stream.synchronize();
        assert.equal(driver.current(), expected);
      }
      assert.equal(ofType('queue_create').at(-1).attributes.deviceIndex, count - 1);
    }
    assert.equal(adoptStream(driver.createStream()).device, count - 1);
    assert.deepEqual(
      timings('spin').map(({ status }) => status),
      Array(2 * count).fill('available'),
    );
  },

  async 'finishing waits for the work in flight, and the books balance'({
    open,
    spin,
    session,
    timings,
    bus,
  }) {
    spin(open(), 10_000, 5);
    await session.finish();
    assert.deepEqual(
      timings('spin').map(({ status }) => status),
      Array(5).fill('available'),
    );
    assert.equal(bus.status().tasks.pending, 0);
  },

  async 'workers time their own streams, and may be terminated with work in flight'({ open, spin, timings }) {
    const start = (microseconds) =>
      new Worker(new URL('../fixtures/worker.mjs', import.meta.url), { workerData: microseconds });
    const heard = (worker) =>
      new Promise((resolve, reject) => worker.once('message', resolve).once('error', reject));
    const workers = [start(100), start(100), start(0)];
    const stream = open();
    spin(stream, 100, 50);
    assert.deepEqual(await Promise.all(workers.map(heard)), [50, 50, 50]);
    await Promise.all(workers.map((worker) => worker.terminate()));
    await stream.synchronize();
    assert.equal(timings('spin').filter(({ status }) => status === 'available').length, 50);
  },

  'a null, malformed or destroyed handle is an error'({ open, driver }) {
    for (const handle of [null, undefined, 0, 0n, 2n, -5n, 1.5, 2n ** 64n, '0x7f00', {}]) {
      refuses(() => adoptStream(handle), /is not a stream's handle/);
    }
    for (const handle of [0x1234568n << 16n, 0xdeadbeefn])
      refuses(() => adoptStream(handle), /must be a live stream/);
    const [ours, other] = [open(), open()];
    const theirs = driver.createStream();
    ours.destroy();
    refuses(() => adoptStream(ours.handle), /must be a live stream/);
    driver.destroyStream(theirs);
    refuses(() => adoptStream(theirs), /must be a live stream/);
    for (const use of [
      () => ours.run('x', () => {}),
      () => ours.allocate(1),
      () => ours.start('x'),
      () => other.waitFor(ours),
    ]) {
      refuses(use, /was destroyed/);
    }
    refuses(() => createStream({ device: 99 }), /The device cannot be 99/);
  },
};
