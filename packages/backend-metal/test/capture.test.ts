import { describe, expect, it } from 'vitest';
import { metal, newQueue, noStandIn, observe, useStandIn } from './support';

function runThree(options) {
  const context = observe({ hook: true, ...options });
  const queue = newQueue();
  for (let index = 0; index < 3; index++) metal.run(queue);
  const status = context.observer.status();
  // Whatever befalls the capture, the bus's subscribers get everything.
  expect(context.bus.status()).toMatchObject({ tasks: { total: 3, timed: 3 }, lostEvents: 0 });
  return { ...context, status, queue };
}

function abandonOne({ observer, queue }) {
  const buffer = metal.buffer(queue);
  observer.observeBuffer(buffer).abandon();
  metal.send(buffer, 'release');
}

const fail = () => {
  throw new Error('full');
};

describe.skipIf(noStandIn)("an observer's own capture", () => {
  useStandIn();

  it('has no limits by default, and a status of pending commands, dropped events, unknown scopes and validity', () => {
    const { status, sunk } = runThree({});
    expect(status).toEqual({ pendingCommands: 0, droppedEvents: 0, unknownScopes: 3, valid: true });
    expect([sunk.commands.length, sunk.timings.length]).toEqual([3, 3]);
  });

  it('is still valid exactly at its event limit', () => {
    expect(runThree({ maxEvents: 6 }).status.valid).toBe(true);
  });

  it.each([
    ['event_limit', { maxEvents: 3 }, 3],
    ['byte_limit', { maxBytes: 80 }, 5],
    ['sink_failed', { sink: { command() {}, timing: fail } }, 5],
    ['sink_lacks_timing', { sink: { command: fail } }, 6],
  ])(
    'fails closed for good on %s, counts its losses, and spares the bus',
    (invalidReason, options, droppedEvents) => {
      const { status, observer, queue } = runThree(options);
      expect(status).toMatchObject({ valid: false, invalidReason, droppedEvents });
      metal.run(queue);
      expect(observer.status()).toMatchObject({ valid: false, droppedEvents: droppedEvents + 2 });
    },
  );

  it('fails closed when an asynchronous sink rejects', async () => {
    const { observer } = runThree({ sink: { command() {}, timing: async () => fail() } });
    await Promise.resolve();
    expect(observer.status()).toMatchObject({ invalidReason: 'sink_failed', droppedEvents: 3 });
  });

  it('still reports an abandoned command as unknown when invalid, within the event limit', () => {
    const context = runThree({ maxBytes: 0, maxEvents: 1 });
    abandonOne(context);
    abandonOne(context);
    expect(context.sunk).toMatchObject({
      commands: [],
      timings: [{ timing: { status: 'unknown', reason: 'dropped_without_checked_timing' } }],
    });
  });

  it('keeps its order when the sink calls back in', () => {
    const seen = [];
    const queue = newQueue();
    const command = ({ label }) => {
      if (label === 'a') metal.run(queue, { label: 'c' });
      observer.status();
      seen.push(label);
    };
    const { observer } = observe({ hook: true, sink: { command, timing() {} } });
    for (const label of 'ab') metal.run(queue, { label });
    observer.status();
    expect(seen).toEqual(['a', 'b', 'c']);
  });
});
