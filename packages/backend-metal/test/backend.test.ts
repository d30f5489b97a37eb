import { getBus } from '@kernspan/core';
import { describe, expect, it, vi } from 'vitest';
import backend from '../src';
import { growthOf, heldQueue, metal, newQueue, noStandIn, observe, record, useStandIn } from './support';

describe.skipIf(noStandIn)('the metal backend', () => {
  useStandIn();

  it('announces queues, their commands and their destruction, with no call from the program', async () => {
    const { recorder } = record({ backends: [backend] });
    const [first, second] = [metal.queue('first'), metal.queue()];
    metal.run(first, { label: 'matmul' });
    metal.run(second, { label: 'softmax' });
    for (const [index, queue] of [second, first].entries()) {
      metal.send(queue, 'release');
      await vi.waitFor(() => expect(recorder.ofType('queue_destroy')).toHaveLength(index + 1));
    }
    const queues = recorder.ofType('queue_create');
    expect(queues).toMatchObject([
      { backend: 'metal', name: 'first', device: 'Stand-in GPU', nativeHandle: `0x${first.toString(16)}` },
      { name: expect.stringMatching(/^command queue/), attributes: { detail: 'command_buffer' } },
    ]);
    const [a, b] = queues.map(({ queueId }) => queueId);
    expect(recorder.ofType('queue_destroy').map(({ queueId }) => queueId)).toEqual([b, a]);
    const tasks = recorder.events.filter(({ type }) => type.startsWith('task_'));
    expect(tasks.map(({ type, queueId, name }) => `${type} ${queueId} ${name}`)).toEqual(
      [`${a} matmul`, `${b} softmax`].flatMap((task) =>
        ['begin', 'end', 'timing'].map((type) => `task_${type} ${task}`),
      ),
    );
    for (const { timing, beginTime, submissionSeen } of recorder.ofType('task_timing')) {
      expect(submissionSeen).toBe(true);
      expect(timing.start + timing.uncertainty).toBeGreaterThanOrEqual(beginTime);
    }
  });

  it('says that a hook cannot tell empty and abandoned commands, nor see Metal 4', async () => {
    const { recorder, session, timings } = record({ backends: [backend] });
    const queue = newQueue();
    metal.send(metal.buffer(queue), 'release');
    metal.run(queue, { microseconds: 0 });
    await session.finish();
    expect(timings()).toMatchObject([{ reason: 'non_positive', rawBits: { end: '0000000000000000' } }]);
    expect(recorder.ofType('diagnostic')).toMatchObject([
      { level: 'info', message: expect.stringMatching(/cannot tell empty or abandoned.*Metal 4/) },
    ]);
  });

  it('waits for work in flight when it finishes, and afterwards leaves buffers alone', async () => {
    const { session, timings } = record({ backends: [backend] });
    const queue = newQueue();
    metal.run(queue, { microseconds: 30_000, wait: false });
    await session.finish();
    expect(timings()).toMatchObject([{ status: 'available' }]);
    const handlers = growthOf('handlers');
    metal.run(queue);
    expect(handlers()).toBe(0);
  });

  it('gives up on work that never completes', async () => {
    const { session, timings } = record({ backends: [backend] });
    metal.run(heldQueue(), { wait: false });
    await session.finish();
    expect(timings()).toEqual([{ status: 'unknown', reason: 'process_exited', checkedStatus: 2 }]);
  });

  it('publishes a command once when the hook, an observer and the validation layer all meet it', async () => {
    const { recorder, session } = record({ bus: getBus(), backends: [backend] });
    const { observer, sunk } = observe({ bus: getBus() });
    const queue = newQueue();
    const wrapper = metal.buffer(queue, { selector: 'debugCommandBuffer' });
    const command = observer.observeBuffer(wrapper, { label: 'named' });
    metal.send(wrapper, 'commit');
    await command.settled();
    metal.send(wrapper, 'release');
    metal.run(queue, { label: 'other' });
    await session.finish();
    expect(recorder.ofType('task_timing')).toMatchObject([
      { name: 'named', submissionSeen: true },
      { name: 'other' },
    ]);
    expect([recorder.ofType('queue_create').length, sunk.timings.length]).toEqual([1, 1]);
  });

  it('observes one queue without the hook, however its buffers are made', () => {
    const { observer, sunk } = observe();
    const [queue, other] = [newQueue(), newQueue()];
    const { id } = observer.observeQueue(queue);
    expect(observer.observeQueue(queue).id).toBe(id);
    expect(metal.send(queue, 'class')).toBe(metal.send(other, 'class'));
    const selectors = [
      'commandBuffer',
      'commandBufferWithUnretainedReferences',
      'commandBufferWithDescriptor:',
    ];
    for (const selector of selectors) metal.run(queue, { selector, label: selector });
    metal.run(other);
    metal.send(metal.buffer(queue), 'release');
    observer.status();
    expect(sunk.timings).toMatchObject([
      ...selectors.map((label) => ({ label, queueId: id, timing: { status: 'available' } })),
      { timing: { reason: 'dropped_without_checked_timing' } },
    ]);
  });

  it('checks itself with a real fill, leaks nothing, and says when there is no device', async () => {
    expect(backend.check({})).toEqual({
      available: true,
      reason: null,
      device: 'Stand-in GPU',
      selfTest: {
        passed: true,
        detail: expect.stringMatching(/took .* through the hook, and took .* queue$/),
      },
    });
    await vi.waitFor(() => expect(metal.count('')).toBe(0));
    metal.setHasDevice(false);
    expect(backend.check({})).toEqual({ available: false, reason: expect.stringContaining('no device') });
    metal.setHasDevice(true);
  });
});

describe.skipIf(process.platform !== 'darwin')("on Apple's own Metal", () => {
  it('passes its self-test', ({ skip }) => {
    const { available, reason, selfTest } = backend.check({});
    skip(/no device/.test(reason ?? ''), reason);
    expect({ available, reason, selfTest }).toMatchObject({ available: true, selfTest: { passed: true } });
  });
});
