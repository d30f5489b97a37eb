// These hold on any driver, real ones included.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { windowConformance } from '@kernspan/testing';

function conformance({ open, spin }) {
  return windowConformance(() => {
    const stream = open();
    return {
      profiler: stream,
      otherStream: open(),
      launch: (count) => spin(stream, 150, count),
      drain: () => stream.synchronize(),
    };
  });
}

export default {
  ...Object.fromEntries(
    conformance({}).map(({ name }, index) => [name, (context) => conformance(context)[index].run()]),
  ),

  async "a window runs from its first task's start to its last task's end"({ open, spin, timings }) {
    const stream = open();
    const { timing } = await stream.profile('window', async () => {
      await sleep(20);
      spin(stream, 100);
      await sleep(20);
      spin(stream, 100);
      await sleep(20);
    });
    const { start, end, uncertainty } = await timing;
    const [first, last] = timings('spin');
    const slack = 2 * (uncertainty + first.uncertainty + last.uncertainty) + 2000;
    assert.ok(end - start > 15e6 && Math.abs(end - start - (last.end - first.start)) <= slack);
  },

  async 'a window measures with nobody listening'({ open, spin, session }) {
    await session.finish();
    const stream = open();
    const { start, end } = await stream.profile('window', () => spin(stream, 1000)).timing;
    assert.ok(end - start >= 998_000);
  },
};
