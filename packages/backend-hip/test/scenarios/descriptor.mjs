// These hold on any driver, real ones included.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ProfilingControlDescriptor, ProfilingTimer } from '@kernspan/backend-hip';

export const [HANDLE, START, STOP, ELAPSED_MS, DEVICE_SYNC] = [60400, 60401, 60402, 60403, 60404];
export const RESET = 60409;
export const trigger = (descriptor, name, value = true) => descriptor.setAttribute(name, 2, 1, value);
export const refuses = (status, action) => assert.throws(action, { name: 'HipError', status });

export function bound(handle, ...triggers) {
  const descriptor = new ProfilingControlDescriptor();
  descriptor.setAttribute(HANDLE, 0, 1, handle);
  for (const name of triggers) trigger(descriptor, name);
  return descriptor;
}

export default {
  'handle, start, stop and finalize give the elapsed milliseconds as one float, also on the bus'({
    open,
    spin,
    timings,
  }) {
    const stream = open();
    const descriptor = bound(stream);
    assert.match(`${descriptor}`, /eventsCreated=true, startRecorded=false/);
    trigger(descriptor, START);
    spin(stream, 2000);
    trigger(descriptor, STOP, false);
    descriptor.finalize();
    const elapsed = descriptor.getAttribute(ELAPSED_MS, 4);
    assert.ok(
      descriptor.isFinalized && elapsed >= 1.99 && elapsed < 5000 && elapsed === Math.fround(elapsed),
    );
    assert.match(
      `${descriptor}`,
      /=true, startRecorded=true, stopRecorded=true, finalized=true, elapsedMs=[\d.]+}$/,
    );
    const [{ start, end }, ...others] = timings('hipDNN profiling');
    assert.deepEqual([end - start, others], [Math.round(elapsed * 1e6), []]);
  },

  async 'the async finalize leaves the event loop free'({ open, spin }) {
    const stream = open();
    const descriptor = bound(stream, START);
    spin(stream, 200_000);
    trigger(descriptor, STOP);
    const finalizing = descriptor.finalizeAsync();
    await sleep(1);
    assert.equal(descriptor.isFinalized, false);
    await finalizing;
    assert.ok(descriptor.getAttribute(ELAPSED_MS, 4) >= 199);
    await assert.rejects(descriptor.finalizeAsync(), { status: 2 });
  },

  'device sync needs no handle, and waits for the work'({ open, spin, bus }) {
    const stream = open();
    const began = bus.now();
    spin(stream, 20_000);
    trigger(new ProfilingControlDescriptor(), DEVICE_SYNC);
    assert.ok(bus.now() - began >= 19e6);
  },

  'BAD_PARAM: start twice, stop before start, stop twice, finalize without a start or stop, or twice'({
    open,
  }) {
    const descriptor = bound(open());
    refuses(2, () => trigger(descriptor, STOP));
    refuses(2, () => descriptor.finalize());
    trigger(descriptor, START);
    refuses(2, () => trigger(descriptor, START));
    refuses(2, () => descriptor.finalize());
    trigger(descriptor, STOP);
    refuses(2, () => trigger(descriptor, STOP));
    descriptor.finalize();
    refuses(2, () => descriptor.finalize());
  },

  'once finalized, getting another attribute is NOT_SUPPORTED, and setting any but RESET is NOT_INITIALIZED'({
    open,
  }) {
    const descriptor = bound(open(), START, STOP);
    refuses(1, () => descriptor.getAttribute(ELAPSED_MS, 4));
    descriptor.finalize();
    for (const name of [START, 60407, 60408, 1]) refuses(8, () => descriptor.getAttribute(name, 99));
    refuses(2, () => descriptor.getAttribute(ELAPSED_MS, 5));
    for (const name of [HANDLE, START, DEVICE_SYNC, 1])
      refuses(1, () => descriptor.setAttribute(name, 99, 2, null));
    refuses(2, () => descriptor.setAttribute(RESET, 2, 2, true));
    assert.ok(descriptor.isFinalized);
  },

  'RESET keeps the handle and measures afresh; a measurement given up is unknown'({ open, spin, timings }) {
    const stream = open();
    const descriptor = bound(stream, START, RESET);
    for (const microseconds of [100, 5000]) {
      assert.match(
        `${descriptor}`,
        /eventsCreated=true, startRecorded=false, stopRecorded=false, finalized=false}/,
      );
      trigger(descriptor, START);
      spin(stream, microseconds);
      trigger(descriptor, STOP);
      descriptor.finalize();
      assert.ok(descriptor.getAttribute(ELAPSED_MS, 4) >= microseconds / 1010);
      trigger(descriptor, RESET);
    }
    assert.deepEqual(
      timings('hipDNN profiling').map(({ reason }) => reason),
      ['dropped_without_checked_timing', undefined, undefined],
    );
  },

  'a second handle replaces the stream, even mid-measurement'({ open, spin }) {
    const [first, second] = [open(), open()];
    const descriptor = bound(first, START);
    descriptor.setAttribute(HANDLE, 0, 1, second);
    spin(second, 20_000);
    trigger(descriptor, STOP);
    descriptor.finalize();
    assert.ok(descriptor.getAttribute(ELAPSED_MS, 4) >= 15);
  },

  'a destroyed or capturing stream is refused, and the capture survives'({ open, driver }) {
    const stream = open();
    const descriptor = bound(stream);
    driver.beginCapture(stream.handle);
    refuses(9, () => trigger(descriptor, START));
    refuses(9, () => trigger(descriptor, RESET));
    assert.equal(driver.endCapture(stream.handle), 0);
    stream.destroy();
    refuses(9, () => trigger(descriptor, START));
    refuses(2, () => bound(stream));
  },

  async 'the typed layer measures again and again'({ open, spin, timings }) {
    const stream = open();
    const timer = new ProfilingTimer(stream, 'convolution');
    for (const read of [
      () => timer.elapsedMsSync(),
      async () => (await Promise.all([timer.elapsedMs(), timer.elapsedMs()]))[1],
    ]) {
      timer.start();
      spin(stream, 1000);
      timer.stop();
      assert.ok((await read()) >= 0.99);
    }
    timer.destroy();
    assert.equal(timings('convolution').length, 2);
  },
};
