import fc from 'fast-check';
import { fuzzing } from 'kernspan-test-support/fuzz';
import { expect, test } from 'vitest';
import { TASK_KINDS, unknown } from '../src';
import { createForwarder, Receiver } from '../src/wire';
import { timed, traced } from './helpers';

function link(far = traced(), { offset = 0, accepts = () => true } = {}) {
  const receiver = new Receiver(far.bus, { offset });
  const chunks = [];
  const send = (bytes) => {
    if (!accepts()) return false;
    chunks.push(bytes.slice());
    receiver.push(bytes);
    return true;
  };
  const near = traced([createForwarder(send)]);
  return { near, far, receiver, chunks, queue: near.bus.createQueue({ backend: 'test', device: 'card' }) };
}

const step = fc.record({
  name: fc.string({ unit: 'binary' }),
  kind: fc.constantFrom(...TASK_KINDS),
  onDevice: fc.boolean(),
  submissionSeen: fc.boolean(),
  site: fc.option(fc.record({ file: fc.string(), line: fc.nat() }), { nil: undefined }),
  attributes: fc.option(fc.record({ bytes: fc.nat(), kernels: fc.array(fc.string()) }), { nil: undefined }),
  traceContext: fc.constantFrom(null, { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16), traceFlags: 1 }),
  timing: fc.constantFrom(
    timed(2 ** 52, 2 ** 52 + 1, { floor: 3, rawBits: { start: 'f'.repeat(16), end: '0'.repeat(16) } }),
    timed(-5, -5),
    unknown('non_finite', { checkedStatus: 4, rawBits: { start: '7ff8000000000001', end: '0'.repeat(16) } }),
  ),
  flush: fc.boolean(),
});

function play({ near, queue }, steps) {
  let earlier = null;
  for (const { name, timing, flush, ...options } of steps) {
    const task = queue.begin(name, { ...options, parent: earlier });
    if (earlier) task.waitsOn(earlier);
    earlier?.settle(timing);
    queue.counter(name, task.id);
    earlier = task;
    if (flush) near.bus.flush();
  }
  queue.destroy();
  near.bus.flush();
}

test('every event arrives as it was published', () => {
  const arrives = (steps) => {
    const linked = link();
    play(linked, steps);
    expect(linked.far.events).toEqual(linked.near.events);
  };
  fc.assert(fc.property(fc.array(step), arrives), { seed: 1 });
});

test('names survive the reuse of their slots', () => {
  const { near, far, queue } = link();
  for (let index = 0; index < 40_000; index++)
    queue.begin(`k${index % 9001}`, { attributes: { index } }).end();
  near.bus.flush();
  const text = ({ of }) =>
    of('task_end').map(({ name, attributes, taskId }) => name + attributes.index + taskId);
  expect(text(far).join()).toBe(text(near).join());
});

test('several senders get distinct IDs on one clock, and a dead one leaves no task without a result', () => {
  const far = traced();
  for (const offset of [1000, 2000]) {
    const { near, queue, receiver } = link(far, { offset });
    queue.begin('timed', { onDevice: true, time: 1 }).settle(timed(5, 9));
    queue.begin('pending', { onDevice: true, time: 2 });
    near.bus.flush();
    receiver.close();
  }
  const results = far.of('task_timing');
  expect(results.map(({ beginTime, timing }) => [beginTime, timing.start ?? timing.reason])).toEqual([
    [1001, 1005],
    [1002, 'process_exited'],
    [2001, 2005],
    [2002, 'process_exited'],
  ]);
  expect(new Set(results.map(({ taskId }) => taskId)).size).toBe(4);
  expect(new Set(results.map(({ queueId }) => queueId)).size).toBe(2);
});

test('while chunks are refused, whole tasks are dropped and counted, and the books balance', () => {
  let open = true;
  const { near, far, queue, chunks } = link(traced(), { accepts: () => open });
  const early = queue.begin('early', { onDevice: true });
  near.bus.flush();
  open = false;
  for (let index = 0; index < 20_000; index++) queue.begin('k', { onDevice: true }).settle(timed(1, 2));
  early.settle(timed(3, 4));
  const straddling = queue.begin('straddling', { onDevice: true });
  open = true;
  near.bus.flush();
  straddling.settle(timed(5, 6));
  queue.begin('late', { onDevice: true }).settle(timed(7, 8));
  near.bus.flush();
  const { tasks } = far.bus.status();
  expect(tasks).toMatchObject({ total: 20_003, pending: 0, timed: 20_003 - tasks.dropped });
  expect(tasks.dropped).toBeGreaterThan(19_000);
  expect(far.of('task_timing').slice(-2)).toMatchObject([{ name: 'early' }, { name: 'late' }]);
  expect(Math.max(...chunks.map(({ length }) => length))).toBeLessThan(100_000);
});

test('attributes that JSON cannot hold cost only themselves', () => {
  const { near, far, queue } = link();
  const circular = {};
  circular.self = circular;
  for (const attributes of [{ bytes: 5n }, circular]) queue.begin('k', { attributes }).end();
  near.bus.flush();
  expect(far.of('task_end').map(({ attributes }) => attributes)).toEqual([{ bytes: '5' }, undefined]);
});

test('fuzz: damaged chunks never throw, and never leave a task without its result', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1 });
  const survives = (steps, flips) => {
    const linked = link();
    play(linked, steps);
    const far = traced();
    const receiver = new Receiver(far.bus, { offset: 0 });
    for (const [place, byte] of flips) {
      const chunk = linked.chunks[place % linked.chunks.length];
      chunk[(place >> 4) % chunk.length] = byte;
    }
    for (const chunk of linked.chunks) receiver.push(chunk);
    receiver.close();
    expect(far.of('task_end')).toHaveLength(far.of('task_begin').length);
    expect(far.of('task_timing')).toHaveLength(
      far.of('task_begin').filter(({ onDevice }) => onDevice).length,
    );
    expect(Number.isInteger(far.bus.status().tasks.total)).toBe(true);
  };
  fc.assert(fc.property(fc.array(step), damage, survives), fuzzing(500));
});
