import { windowConformance } from '@kernspan/testing';
import { describe, expect, it } from 'vitest';
import { heldQueue, metal, newQueue, noStandIn, observe, useStandIn } from './support';

describe.skipIf(noStandIn)('Metal windows', () => {
  useStandIn();

  describe.each([
    ['through the hook', true],
    ['on an observed queue', false],
  ])('%s', (_, hook) => {
    const cases = windowConformance(() => {
      const { observer } = observe({ hook });
      const queue = newQueue();
      return {
        profiler: hook ? observer.profiler : observer.observeQueue(queue).profiler,
        otherStream: observe().observer.observeQueue(newQueue()).profiler,
        launch(count) {
          for (let index = 0; index < count; index++) metal.run(queue, { microseconds: 100, wait: false });
        },
        drain: () => metal.run(queue),
      };
    });
    for (const { name, run } of cases) it(name, run);
  });

  it('span exactly the buffers committed to their queue while they are open', async () => {
    const { observer, recorder } = observe();
    const [queue, other] = [heldQueue(), newQueue()];
    observer.observeQueue(other);
    const { profiler } = observer.observeQueue(queue);
    metal.run(queue, { wait: false });
    const [first, after] = [metal.buffer(queue, { label: 'first' }), metal.buffer(queue)];
    const { timing } = profiler.profile('window', () => {
      metal.run(other);
      metal.commit(first, { wait: false });
      metal.send(metal.buffer(queue), 'release');
      metal.run(queue, { label: 'last', wait: false });
    });
    metal.send(queue, 'hold:', 0n);
    metal.commit(after);
    const { start, end } = await timing;
    const timingOf = (label) => recorder.ofType('task_timing').find(({ name }) => name === label).timing;
    expect([start, end, profiler.nesting]).toEqual([timingOf('first').start, timingOf('last').end, true]);
  });

  it.each([
    ['not_healthy_completed', {}, (queue) => metal.run(queue, { fails: true })],
    ['too_many_pending', { maxPending: 1 }, (queue) => metal.run(queue)],
    ['dropped_without_checked_timing', {}, (_, observer) => observer.close()],
  ])('are unknown, %s, rather than short', async (reason, options, spoil) => {
    const { observer } = observe({ hook: true, ...options });
    const queue = newQueue();
    const { timing } = observer.profiler.profile('window', () => {
      metal.run(queue);
      spoil(queue, observer);
    });
    expect(await timing).toMatchObject({ status: 'unknown', reason });
  });
});
