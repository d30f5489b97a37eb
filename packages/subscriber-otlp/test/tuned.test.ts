import { TASK_KINDS, UNKNOWN_REASONS } from '@kernspan/core';
import fc from 'fast-check';
import { lacks } from 'kernspan-test-support';
import { expect, test } from 'vitest';
import { Batch } from '../src/encoding/batch';
import { taskSpan } from '../src/encoding/spans';
import { TunedSpanWriter } from '../src/encoding/tuned-spans';
import { BusyTime } from '../src/metrics/busy-time';
import { decodeRequest, hasProtoc } from './protoc';

const maybe = (value) => fc.option(value, { nil: undefined });
const text = fc.oneof(
  fc.constantFrom('a', 'b', 'half \ud83d', 'x'.repeat(20_000)),
  fc.string({ unit: 'binary' }),
);
const number = fc.oneof(fc.nat(300), fc.maxSafeInteger(), fc.double());
const time = fc.oneof(fc.integer(), fc.integer({ min: 0, max: 2 ** 53 - 1 }), fc.double());
const hex = (length) => fc.stringMatching(new RegExp(`^[0-9a-f]{${length}}$`));
const value = fc.oneof(
  text,
  number,
  fc.boolean(),
  fc.array(number, { minLength: 1 }),
  fc.array(text, { minLength: 1, maxLength: 2 }),
);

const FIELDS = {
  name: text,
  kind: fc.constantFrom(...TASK_KINDS),
  submissionSeen: fc.boolean(),
  beginTime: time,
  regions: maybe(fc.array(text, { minLength: 1, maxLength: 2 })),
  site: fc.constantFrom(undefined, { id: 1, file: 'a.js' }, { id: 2, file: 'a.js', function: 'f', line: 7 }),
  attributes: maybe(fc.dictionary(fc.constantFrom('a', 'b', 'é'), maybe(value))),
  status: fc.constantFrom('available', 'available', 'unknown'),
  start: time,
  end: time,
  clock: text,
  resolution: number,
  uncertainty: number,
  belowResolution: fc.boolean(),
  reason: fc.constantFrom(...UNKNOWN_REASONS),
  checkedStatus: maybe(fc.integer()),
  queue: maybe(
    fc.record({
      queueId: fc.nat(),
      backend: text,
      name: text,
      device: maybe(text),
      thread: fc.constant({ pid: 1, threadId: 0 }),
    }),
  ),
  parent: fc.record({
    traceId: hex(32),
    spanId: hex(16),
    traceFlags: fc.integer({ min: 1, max: 255 }),
    traceState: maybe(fc.constant('a=b')),
  }),
  id: fc.tuple(fc.integer(), fc.integer()),
};

// Each task differs from the one before in one field, which is what a cache gets wrong.
const change = fc.oneof(...Object.entries(FIELDS).map(([key, field]) => fc.record({ [key]: field })));
const tasks = fc
  .tuple(fc.record(FIELDS), fc.array(change, { maxLength: 40, size: 'max' }))
  .map(([first, changes]) => {
    const list = [first];
    for (const next of changes) list.push({ ...list.at(-1), ...next });
    // And back again, so that what was cached earlier is used.
    return [...list, ...list.toReversed()].map((fields) => ({ ...fields, timing: fields }));
  });
const origins = fc.bigInt({ min: 2n ** 54n, max: 2n ** 63n });

function plainly(protocol, origin, list) {
  const batch = new Batch('traces', protocol, { 'service.name': 'test' });
  for (const task of list) batch.add(taskSpan(origin, task, task.queue, task.parent, task.id));
  return Buffer.from(batch.take());
}

function tuned(origin, list) {
  const batch = new Batch('traces', 'http/protobuf', { 'service.name': 'test' });
  const writer = new TunedSpanWriter(origin, batch);
  for (const task of list) writer.write(task, task.queue, task.parent, ...task.id);
  return Buffer.from(batch.take());
}

test('the tuned encoder writes the same bytes as the plain one', () => {
  const property = fc.property(origins, tasks, (origin, list) =>
    tuned(origin, list).equals(plainly('http/protobuf', origin, list)),
  );
  fc.assert(property, { seed: 5, numRuns: 120 });
});

test.each([
  { backend: 'other' },
  { device: 'other' },
  { thread: { pid: 2, threadId: 0 } },
  { thread: { pid: 1, threadId: 1 } },
  { queueId: 2, name: 'é' },
])('a queue that differs from the last only in %j is not mistaken for it', (difference) => {
  const [[task]] = fc.sample(tasks, { seed: 1, numRuns: 1 });
  const queue = { queueId: 1, backend: 'b', name: 'q', device: 'd', thread: { pid: 1, threadId: 0 } };
  const list = [queue, { ...queue, ...difference }, queue].map((queue) => ({ ...task, queue }));
  expect(tuned(2n ** 60n, list)).toEqual(plainly('http/protobuf', 2n ** 60n, list));
});

test.skipIf(lacks(hasProtoc))('under the official schemas, those bytes say what the JSON says', () => {
  const property = fc.property(origins, tasks, (origin, list) => {
    expect(decodeRequest('traces', tuned(origin, list))).toEqual(
      JSON.parse(plainly('http/json', origin, list)),
    );
  });
  fc.assert(property, { seed: 6, numRuns: 10 });
});

test('busy time is the union of the intervals, and never more however late they come', () => {
  const intervals = (maxLength) => fc.array(fc.tuple(fc.nat(800), fc.nat(40)), { maxLength, size: 'max' });
  const both = (list) => {
    const busy = new BusyTime();
    const covered = new Set(list.flatMap(([start, length]) => Array.from({ length }, (_, at) => start + at)));
    return [list.reduce((sum, [start, length]) => sum + busy.add(start, start + length), 0), covered.size];
  };
  const exact = (list) => Object.is(...both(list));
  fc.assert(fc.property(intervals(16), exact), { seed: 7 });
  fc.assert(
    fc.property(intervals(400), (list) => exact(list.toSorted(([a], [b]) => a - b))),
    { seed: 8 },
  );
  fc.assert(
    fc.property(intervals(400), (list) => both(list)[0] <= both(list)[1]),
    { seed: 9 },
  );
});
