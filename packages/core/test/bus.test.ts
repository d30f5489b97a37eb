import { describe, expect, test } from 'vitest';
import { createBus, measured, originOn, setup, unknown } from '../src';
import { MAX_UNFINISHED_TASKS } from '../src/queue';
import { recorder, timed, traced } from './helpers';

describe('queues and tasks', () => {
  test('a subscriber receives only the event types it asked for', () => {
    const only = recorder(['task_end']);
    const { bus } = traced([only.subscriber]);
    const queue = bus.createQueue({ backend: 'test' });
    queue.begin('a').end();
    queue.destroy();
    expect(only.events.map(({ type }) => type)).toEqual(['task_end']);
  });

  test('creating a queue announces its ID and native handle, and IDs are never reused', () => {
    const { bus, of } = traced();
    const first = bus.createQueue({
      backend: 'test',
      name: 's0',
      device: 'card',
      nativeHandle: 0xffff_ffff_ffff_fff0n,
    });
    first.destroy();
    const second = bus.createQueue({ backend: 'test', nativeHandle: 'stream-7' });
    expect(of('queue_create')).toMatchObject([
      { queueId: first.id, backend: 'test', name: 's0', device: 'card', nativeHandle: '0xfffffffffffffff0' },
      { queueId: second.id, nativeHandle: 'stream-7' },
    ]);
    expect(second.id).not.toBe(first.id);
  });

  test('destroying a queue announces the same ID, once, in the order of destruction', () => {
    const { bus, of } = traced();
    const [a, b, c] = [1, 2, 3].map(() => bus.createQueue({ backend: 'test' }));
    for (const queue of [b, c, b, a]) queue.destroy();
    expect(of('queue_destroy').map(({ queueId }) => queueId)).toEqual([b.id, c.id, a.id]);
  });

  test('each task is a begin and then an end, both with the ID of its queue, with several queues alive', () => {
    const { bus, events } = traced();
    const [a, b] = [1, 2].map(() => bus.createQueue({ backend: 'test' }));
    const [onA, onB] = [a.begin('x'), b.begin('y')];
    for (const task of [onB, onA, onA]) task.end();
    expect(events.slice(2).map(({ type, queueId, taskId }) => [type, queueId, taskId])).toEqual([
      ['task_begin', a.id, onA.id],
      ['task_begin', b.id, onB.id],
      ['task_end', b.id, onB.id],
      ['task_end', a.id, onA.id],
    ]);
    expect(events.at(-1).beginTime).toBe(events[2].time);
    expect(events.at(-1).time).toBeGreaterThanOrEqual(events[2].time);
  });

  test("work on a kernel's behalf, fills, copies and host tasks are pairs of their own, in order", () => {
    const { bus, events } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const kinds = ['alloc', 'kernel', 'fill', 'copy', 'host'];
    for (const kind of kinds) queue.begin('work', { kind }).end();
    expect(events.slice(1).map(({ type, kind, queueId }) => `${type} ${kind} ${queueId}`)).toEqual(
      kinds.flatMap((kind) => [`task_begin ${kind} ${queue.id}`, `task_end ${kind} ${queue.id}`]),
    );
  });

  test('one source site always has one ID, on any bus, and its visits are numbered', () => {
    const visit = (lines) => {
      const { bus, of } = traced();
      const queue = bus.createQueue({ backend: 'test' });
      for (const line of lines)
        queue.begin('k', { site: { file: 'a.js', function: 'f', line, column: 2 } }).end();
      return of('task_end');
    };
    const [first, other, second] = visit([1, 9, 1]);
    expect([first.instance, other.instance, second.instance]).toEqual([1, 1, 2]);
    expect(second.site).toEqual({ id: first.site.id, file: 'a.js', function: 'f', line: 1, column: 2 });
    expect(other.site.id).not.toBe(first.site.id);
    expect(visit([9])[0].site.id).toBe(other.site.id);
  });

  test('with nobody listening, every task is one shared object and no time is taken', () => {
    const bus = createBus();
    const queue = bus.createQueue({ backend: 'test' });
    const task = queue.begin('a', { onDevice: true });
    expect([task.id, bus.active]).toEqual([0, false]);
    expect(queue.begin('b')).toBe(task);

    const joined = bus.now();
    const late = recorder();
    setup({ bus, subscribers: [late.subscriber] });
    task.settle(timed(1, 2));
    expect(late.events).toMatchObject([{ type: 'queue_create', queueId: queue.id }]);
    expect(late.events[0].time).toBeGreaterThanOrEqual(joined);
  });

  test('a subscriber that joins late is told of the live queues only', () => {
    const { bus, of } = traced();
    bus.createQueue({ backend: 'test' }).destroy();
    bus.createQueue({ backend: 'test' });
    const late = recorder();
    setup({ bus, subscribers: [late.subscriber] });
    expect(late.events).toEqual([of('queue_create')[1]]);
  });

  test('edges and counters name their queue and tasks', () => {
    const { bus, of } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const kernel = queue.begin('k');
    kernel.end();
    const wait = queue.begin('w', { kind: 'wait' });
    wait.waitsOn(kernel);
    queue.counter('buffer_bytes', 64, { unit: 'bytes', time: 5 });
    expect(of('edge')).toMatchObject([{ queueId: queue.id, fromTaskId: kernel.id, toTaskId: wait.id }]);
    expect(of('counter')).toMatchObject([{ queueId: queue.id, value: 64, unit: 'bytes', time: 5 }]);
  });
});

describe('timing results', () => {
  test('a device task gets exactly one, after its end, and a host task none', () => {
    const { bus, events } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const task = queue.begin('k', { onDevice: true });
    task.settle(timed(10, 30));
    task.settle(unknown('device_lost'));
    queue.begin('h').settle(timed(1, 2));
    expect(events.slice(1).map(({ type, name }) => `${type} ${name}`)).toEqual([
      'task_begin k',
      'task_end k',
      'task_timing k',
      'task_begin h',
      'task_end h',
    ]);
    expect(events[3]).toMatchObject({ kind: 'kernel', timing: { status: 'available', start: 10, end: 30 } });
  });

  test.each([
    [0, Number.NaN, { status: 'unknown', reason: 'non_finite' }],
    [0, Number.POSITIVE_INFINITY, { status: 'unknown', reason: 'non_finite' }],
    [9, 5, { status: 'unknown', reason: 'not_strictly_ordered' }],
    [5, 5, { status: 'available', belowResolution: true }],
    [0.4, 32.6, { status: 'available', start: 0, end: 32, belowResolution: false }],
  ])('a measurement from %d to %d', (start, end, expected) => {
    expect(measured({ start, end, clock: 'c', resolution: 32, uncertainty: 0 })).toMatchObject(expected);
  });

  test('destroying a queue settles what is pending first, and nothing follows', () => {
    const { bus, events } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const task = queue.begin('k', { onDevice: true });
    queue.destroy('device_lost');
    task.settle(timed(1, 2));
    queue.begin('late').end();
    queue.counter('late', 1);
    expect(events.slice(2)).toMatchObject([
      { type: 'task_end' },
      { type: 'task_timing', timing: { reason: 'device_lost' } },
      { type: 'queue_destroy' },
    ]);
  });

  test('the books balance, and finishing settles the rest', async () => {
    const { bus, session, of } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const begin = () => queue.begin('k', { onDevice: true });
    begin().settle(timed(1, 2));
    begin().settle(unknown('empty_command'));
    begin().end();
    bus.report({ code: 'full', message: 'Full.', droppedTasks: 4, lostEvents: 2 });
    expect(bus.status()).toMatchObject({
      tasks: { total: 7, timed: 1, unknown: { empty_command: 1 }, dropped: 4, pending: 1 },
      lostEvents: 2,
    });
    await session.finish();
    expect(of('task_timing').at(-1).timing).toEqual({ status: 'unknown', reason: 'process_exited' });
    expect(bus.status().tasks).toMatchObject({ total: 7, pending: 0 });
  });

  test('tasks that a backend never settles are bounded', () => {
    const bus = createBus();
    const { subscriber, events } = recorder(['task_timing']);
    setup({ bus, subscribers: [subscriber] });
    const queue = bus.createQueue({ backend: 'test' });
    for (let index = 0; index < MAX_UNFINISHED_TASKS + 2; index++) queue.begin('k', { onDevice: true }).end();
    expect(events.map(({ taskId, timing }) => [taskId, timing.reason])).toEqual([
      [1, 'too_many_pending'],
      [2, 'too_many_pending'],
    ]);
  });
});

describe('choosing what is recorded', () => {
  test('a pause stops new tasks, and lets earlier ones finish', () => {
    const { bus, of } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const earlier = queue.begin('before', { onDevice: true });
    bus.pause();
    queue.begin('during').end();
    earlier.settle(timed(1, 2));
    bus.resume();
    queue.begin('after').end();
    expect(of('task_end').map(({ name }) => name)).toEqual(['before', 'after']);
    expect(of('task_timing')).toHaveLength(1);
    expect(of('diagnostic').map(({ code }) => code)).toEqual(['tracing_paused', 'tracing_resumed']);
  });

  test.each([
    ['mat*', ['matmul', 'matmul warmup', 'mat.copy']],
    ['mat*, !*warmup', ['matmul', 'mat.copy']],
    ['kind:copy', ['mat.copy']],
    ['relu,*.*,kind:kernel', ['relu']],
    ['!kind:kernel', ['mat.copy']],
    ['rel*lu', []],
  ])('the filter %s', (filter, expected) => {
    const { bus, of } = traced([], { filter });
    const queue = bus.createQueue({ backend: 'test' });
    for (const name of ['matmul', 'matmul warmup', 'relu']) queue.begin(name, { kind: 'kernel' }).end();
    queue.begin('mat.copy', { kind: 'copy' }).end();
    expect(of('task_end').map(({ name }) => name)).toEqual(expected);
  });

  test('a filter with an unknown kind suggests the nearest', () => {
    expect(() => traced([], { filter: 'kind:kernal' })).toThrow('Did you mean "kernel"?');
  });
});

describe('regions', () => {
  test('nest, follow await, and keep concurrent ones apart', async () => {
    const { bus, of } = traced();
    const queue = bus.createQueue({ backend: 'test' });
    const request = (name) =>
      bus.region(name, async () => {
        await new Promise(setImmediate);
        bus.region('decode', () => queue.begin(`${name} kernel`).end());
        return name;
      });
    expect(await Promise.all([request('a'), request('b')])).toEqual(['a', 'b']);
    queue.begin('outside').end();
    const byName = Object.fromEntries(of('task_end').map((event) => [event.name, event]));
    expect(byName['a kernel'].regions).toEqual(['a', 'decode']);
    expect(byName['b kernel'].regions).toEqual(['b', 'decode']);
    expect(byName.decode.parentId).toBe(byName.b.taskId);
    expect(byName.outside.regions).toBeUndefined();
  });

  test('end when their function throws or rejects, and pass the error on', async () => {
    const { bus, of } = traced();
    const fail = () => {
      throw new Error('mine');
    };
    expect(() => bus.region('a', fail)).toThrow('mine');
    await expect(bus.region('b', async () => fail())).rejects.toThrow('mine');
    expect(of('task_end').map(({ name }) => name)).toEqual(['a', 'b']);
  });
});

test('another clock is placed by its narrowest reading, so one slow read does not move it', () => {
  let time = 0;
  let reads = 0;
  const read = () => {
    time += reads++ === 3 ? 0 : 5000;
    return 2n ** 60n + BigInt(time);
  };
  expect(originOn({ now: () => time }, read)).toBe(2n ** 60n);
});

test('a task_end is a plain object, with the fields of its task_begin in the same order', () => {
  const { bus, of } = traced();
  bus
    .createQueue({ backend: 'test' })
    .begin('a', { onDevice: true, time: 1, attributes: { bytes: 2 } })
    .end(3);
  const [[begin], [end]] = [of('task_begin'), of('task_end')];
  expect(end).toStrictEqual({ ...begin, type: 'task_end', time: 3 });
  expect(Object.getPrototypeOf(end)).toBe(Object.prototype);
  expect(Object.keys(end)).toEqual(Object.keys(begin));
});

test("the bus's clock is performance.now, in whole nanoseconds", () => {
  const { bus } = traced();
  const [before, time, after] = [performance.now() * 1e6, bus.now(), performance.now() * 1e6];
  expect(Number.isInteger(time)).toBe(true);
  // The two are aligned once, by the closest of a few readings.
  expect(time).toBeGreaterThan(before - 1e5);
  expect(time).toBeLessThan(after + 1e5);
});
