import { describe, expect, it, vi } from 'vitest';
import { createObserver } from '../src';
import { growthOf, heldQueue, metal, newQueue, noStandIn, observe, useStandIn } from './support';

const bitsOf = (seconds) => new BigUint64Array(new Float64Array([seconds]).buffer)[0];
const secondsOf = (hex) => Buffer.from(hex, 'hex').readDoubleBE();

function runObserved(observer, script = {}, options = {}) {
  const buffer = metal.buffer(newQueue(), script);
  const command = observer.observeBuffer(buffer, options);
  metal.commit(buffer);
  return command.timing();
}

describe.skipIf(noStandIn)('an observed command buffer', () => {
  useStandIn();

  it('has two times that bound the whole buffer, which a separate step places on the bus', () => {
    const { observer, bus, recorder, warnings } = observe();
    const before = bus.now();
    const read = runObserved(observer, { microseconds: 3000 });
    const [{ timing, submissionSeen }] = recorder.ofType('task_timing');
    expect(read).toMatchObject({ status: 'available', clock: 'system_mach_time' });
    expect(timing).toMatchObject({ clock: 'system_mach_time', resolution: 42 });
    expect(timing.end - timing.start).toBe(Math.round((read.endSeconds - read.startSeconds) * 1e9));
    expect(timing.end - timing.start).toBeGreaterThanOrEqual(3e6);
    expect(timing.start + timing.uncertainty).toBeGreaterThan(before);
    expect(timing.end - timing.uncertainty).toBeLessThan(bus.now());
    expect(Object.values(timing.rawBits).map(secondsOf)).toEqual([read.startSeconds, read.endSeconds]);
    expect({ submissionSeen, warnings }).toEqual({ submissionSeen: false, warnings: [] });
  });

  it('keeps the exact bits of a bad time, a signalling NaN included', () => {
    const { observer, timings } = observe();
    const result = runObserved(observer, { startBits: 0x7ff0000000000abcn, endBits: 1n });
    expect(result).toEqual({
      status: 'unknown',
      reason: 'non_finite',
      checkedStatus: 4,
      rawBits: { start: '7ff0000000000abc', end: '0000000000000001' },
    });
    expect(JSON.parse(JSON.stringify(timings()))).toEqual([result]);
  });

  it('has its times read only when the observer is asked to', () => {
    const { observer, sunk, recorder } = observe({ timing: undefined });
    const reads = growthOf('timeReads');
    expect(runObserved(observer).reason).toBe('dropped_without_checked_timing');
    expect([reads(), sunk.commands.length, sunk.timings.length]).toEqual([0, 1, 0]);
    expect(recorder.ofType('task_end')).toMatchObject([{ kind: 'host', onDevice: false }]);
    expect(() => observer.profiler.start('window')).toThrow(/timing: true/);
  });

  it('yields one result under an ID of its own, however often completion is reported', () => {
    const { observer, sunk, timings } = observe({ hook: true });
    for (let index = 0; index < 3; index++) runObserved(observer, { completions: 3 });
    expect(new Set(sunk.timings.map((event) => event.commandId)).size).toBe(3);
    expect([sunk.timings.length, timings().length]).toEqual([3, 3]);
  });

  it('is empty or failed without its times being read, and a blit is work', () => {
    const { observer, recorder } = observe();
    const reads = growthOf('timeReads');
    expect([runObserved(observer, {}, { work: 'none' }), runObserved(observer, { fails: true })]).toEqual([
      { status: 'unknown', reason: 'empty_command', checkedStatus: 4 },
      { status: 'unknown', reason: 'not_healthy_completed', checkedStatus: 5 },
    ]);
    expect(reads()).toBe(0);
    expect(runObserved(observer, {}, { work: 'blit' }).status).toBe('available');
    expect(recorder.ofType('task_timing').at(-1).kind).toBe('copy');
  });

  it('is dropped without a checked timing when abandoned, deallocated or never checked', () => {
    const { observer, timings } = observe();
    const queue = heldQueue();
    const buffers = [{}, {}, { completions: 0 }, {}].map((script) => metal.buffer(queue, script));
    const commands = buffers.map((buffer) => observer.observeBuffer(buffer));
    commands[0].abandon();
    for (const buffer of buffers.slice(0, 3)) metal.send(buffer, 'release');
    metal.commit(buffers[3], { wait: false });
    expect(observer.status().pendingCommands).toBe(1);
    observer.close();
    expect(timings().map(({ reason }) => reason)).toEqual(Array(4).fill('dropped_without_checked_timing'));
    expect(commands.map((command) => command.timing().checkedStatus)).toEqual([0, 0, undefined, 2]);
  });

  it('is tainted when the caller says so, when observed after its commit, or when its time is impossible', () => {
    const { observer, timings } = observe();
    const [first, late] = [metal.buffer(newQueue()), metal.buffer(heldQueue())];
    observer.observeBuffer(first).taint();
    metal.commit(first);
    metal.commit(late, { wait: false });
    observer.observeBuffer(late);
    runObserved(observer, { startBits: bitsOf(1), endBits: bitsOf(1000) });
    expect(timings().map(({ reason }) => reason)).toEqual(Array(3).fill('tainted_observation'));
  });

  it('adds no wait or commit, is unknown before completion, and answers the same twice after it', async () => {
    const { observer } = observe();
    const [queue, commits, waits] = [heldQueue(), growthOf('commits'), growthOf('waits')];
    const buffer = metal.buffer(queue);
    const command = observer.observeBuffer(buffer);
    metal.commit(buffer, { wait: false });
    expect(command.timing()).toEqual({ status: 'unknown', reason: 'not_completed' });
    metal.send(queue, 'hold:', 0n);
    const result = await command.settled();
    command.taint();
    expect(result.status).toBe('available');
    expect([command.timing(), command.timing()]).toEqual([result, result]);
    expect([commits(), waits()]).toEqual([1, 0]);
  });

  it('stays pending until a wait on its own queue, not on another, and is held no longer', async () => {
    const { observer } = observe();
    const [queue, other] = [heldQueue(), newQueue()];
    await vi.waitFor(() => expect(metal.count('AGXCommandBuffer')).toBe(0));
    const buffer = metal.buffer(queue);
    const command = observer.observeBuffer(buffer);
    metal.commit(buffer, { wait: false });
    metal.run(other);
    expect(observer.status().pendingCommands).toBe(1);
    metal.send(queue, 'hold:', 0n);
    metal.run(queue);
    expect([command.timing().status, observer.status().pendingCommands]).toEqual(['available', 0]);
    await vi.waitFor(() => expect(metal.count('AGXCommandBuffer')).toBe(0));
  });

  it('keeps the pending registry bounded, and the books balanced', () => {
    const { observer, bus, warnings } = observe({ hook: true, maxPending: 4 });
    const queue = heldQueue();
    for (let index = 0; index < 9; index++) metal.run(queue, { wait: false });
    const extra = metal.buffer(queue);
    expect(observer.observeBuffer(extra).timing().reason).toBe('too_many_pending');
    metal.send(queue, 'hold:', 0n);
    metal.commit(extra);
    // The capture was invalid before the first four had finished, so it lost both events of all ten.
    expect(observer.status()).toMatchObject({ droppedEvents: 20, invalidReason: 'pending_limit' });
    expect(bus.status().tasks).toEqual({ total: 10, timed: 4, unknown: {}, dropped: 6, pending: 0 });
    expect(warnings).toEqual([expect.stringContaining('Raise the option maxPending')]);
  });

  it("carries a caller's scope, label and region", () => {
    const { observer, sunk, recorder, bus } = observe({ hook: true });
    bus.region('decode', () => runObserved(observer, {}, { label: 'mine', scope: { epoch: 2, id: 7 } }));
    observer.setScope({ epoch: 3, id: 0 });
    metal.run(newQueue(), { label: 'é'.repeat(127).concat('€€') });
    observer.setScope(undefined);
    metal.run(newQueue());
    expect(bus.region('later', () => observer.status()).unknownScopes).toBe(1);
    expect(sunk.commands.map(({ scope }) => scope)).toEqual([
      { epoch: 2, id: 7 },
      { epoch: 3, id: 0 },
      undefined,
    ]);
    expect(recorder.ofType('task_timing')).toMatchObject([
      { name: 'mine', regions: ['decode'], attributes: { scopeEpoch: 2, scopeId: 7 } },
      { name: 'é'.repeat(127), regions: undefined },
      { name: 'command buffer', attributes: undefined },
    ]);
  });

  it('is placed on the bus across sleep', () => {
    const { observer, bus, timings } = observe({ hook: true });
    const queue = heldQueue();
    metal.run(queue, { wait: false });
    metal.sleep(80);
    const awoke = bus.now();
    metal.send(queue, 'hold:', 0n);
    metal.run(queue);
    observer.status();
    const [across, after] = timings();
    expect(across.start).toBeGreaterThan(awoke - 1e6);
    expect(across.uncertainty).toBeGreaterThan(79e6);
    expect(after.start).toBeGreaterThanOrEqual(across.end);
    expect(after.uncertainty).toBeLessThan(1e6);
    expect(after.end - after.uncertainty).toBeLessThan(bus.now());
  });

  it('keeps its duration, with a warning, when its times are on some other clock', () => {
    const { observer, bus, timings, warnings } = observe();
    const before = bus.now();
    runObserved(observer, { microseconds: 3000, startBits: bitsOf(1e-3), endBits: bitsOf(3e-3) });
    const [{ start, end }] = timings();
    expect(end - start).toBe(2e6);
    expect(start).toBeGreaterThan(before);
    expect(warnings).toEqual([expect.stringContaining('between commit and completion')]);
  });

  it('is refused for a null, malformed, foreign or destroyed handle', () => {
    const { observer } = observe();
    const [queue, goneQueue] = [newQueue(), metal.queue()];
    const [buffer, gone] = [metal.buffer(queue), metal.buffer(queue)];
    for (const object of [gone, goneQueue]) metal.send(object, 'release');
    const junk = [
      null,
      undefined,
      0,
      0n,
      -1n,
      1.5,
      8n,
      2n ** 64n + buffer,
      buffer + 8n,
      'x',
      {},
      Buffer.alloc(3),
    ];
    for (const handle of [...junk, gone, queue]) {
      expect(() => observer.observeBuffer(handle)).toThrow(/not a live MTLCommandBuffer/);
    }
    for (const handle of [...junk, goneQueue, buffer]) {
      expect(() => observer.observeQueue(handle)).toThrow(/not a live MTLCommandQueue/);
    }
    const forms = [buffer, Number(buffer), Buffer.from(new BigUint64Array([buffer]).buffer)];
    expect(new Set(forms.map((handle) => observer.observeBuffer(handle))).size).toBe(1);
    expect(() => observer.observeBuffer(buffer, { work: 'blitt' })).toThrow(/blit"/);
    expect(() => observer.setScope({ epoch: -1, id: 0 })).toThrow(/epoch cannot be -1/);
    expect(() => createObserver({ maxPending: 0 })).toThrow(/at least 1/);
    expect(() => createObserver({ sink() {} })).toThrow(/A sink must be/);
    observer.close();
    expect(() => observer.observeBuffer(buffer)).toThrow(/closed/);
    metal.send(buffer, 'release');
  });
});
