import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createBus, setup } from '@kernspan/core';
import { project } from 'kernspan-test-support';
import { expect, test } from 'vitest';
import { readSpool } from '../src';
import { SEGMENT_BYTES } from '../src/spool/layout';
import { spoolSubscriber } from '../src/spool/writer';

/** A stream is named by its clock's origin, so a second sender in one thread needs a clock that is `ahead`. */
function sender(directory = project({ 'node_modules/.keep': '' }), ahead = 0) {
  const bus = createBus();
  const session = setup({ bus, subscribers: [spoolSubscriber(directory, { now: () => bus.now() + ahead })] });
  const segments = () => readdirSync(directory).filter((name) => name !== 'node_modules');
  return { directory, bus, session, segments };
}

async function namesIn(directory) {
  const bus = createBus();
  const names = [];
  const init = ({ on }) => on('task_end', ({ name }) => names.push(name));
  setup({ bus, subscribers: [{ name: 'names', apiVersion: 1, init }] });
  await readSpool(directory, bus).stop();
  return names;
}

test('a thread that publishes nothing leaves no file', async () => {
  const { session, segments } = sender();
  await session.finish();
  expect(segments()).toEqual([]);
});

test('events cross segments in order, a frame may be huge, and what was read is deleted', async () => {
  const { directory, bus, session, segments } = sender();
  const queue = bus.createQueue({ backend: 'test' });
  const names = Array.from({ length: 40 }, (_, index) => `${index}`.padEnd(SEGMENT_BYTES / 16, '.'));
  for (const name of names) {
    queue.begin(name).end();
    bus.flush();
  }
  await session.finish();
  expect(segments()).toHaveLength(3);
  expect(statSync(join(directory, segments()[0])).mode & 0o077).toBe(0);
  expect((await namesIn(directory)).join() === names.join()).toBe(true);
  expect(segments()).toEqual([]);
});

test('threads with a backlog are read in long turns, and none waits for all of another', async () => {
  const first = sender();
  for (const [index, { bus, session }] of [first, sender(first.directory, 1e9)].entries()) {
    const queue = bus.createQueue({ backend: 'test' });
    for (let frame = 0; frame < 80; frame++) {
      queue.begin(`${index} ${frame}`.padEnd(SEGMENT_BYTES / 32, '.')).end();
      bus.flush();
    }
    await session.finish();
  }
  const senders = (await namesIn(first.directory)).map((name) => name[0]).join('');
  expect(senders).toHaveLength(160);
  const turns = senders.match(/0+|1+/g).length;
  expect(turns).toBeGreaterThan(2);
  expect(turns).toBeLessThan(10);
});

test('a thread that writes on, faster than it is read, does not hold the reader', async () => {
  const { directory, bus } = sender();
  const queue = bus.createQueue({ backend: 'test' });
  let written = 0;
  const write = () => {
    queue.begin(`${written++}`.padEnd(SEGMENT_BYTES / 4, '.')).end();
    bus.flush();
  };
  write();
  const reader = createBus();
  const init = ({ on }) => on('task_end', () => written < 20 && write());
  setup({ bus: reader, subscribers: [{ name: 'prompt', apiVersion: 1, init }] });
  await readSpool(directory, reader).stop();
  // The four that fill the segment, and the one that the last of them prompted.
  expect(written).toBe(5);
});

test('a frame that a kill cut short is left out, and all before it is read', async () => {
  const { directory, bus, segments } = sender();
  bus.createQueue({ backend: 'test' }).begin('whole').end();
  bus.flush();
  appendFileSync(join(directory, segments()[0]), Buffer.from([200, 0, 0, 0, 1, 2, 3]));
  expect(await namesIn(directory)).toEqual(['whole']);
});
