import { describe, expect, test } from 'vitest';
import * as api from '../src';

const { ProfilingControlDescriptor } = api;
const [HANDLE, START, STOP, ELAPSED_MS, DEVICE_SYNC, RESET] = [60400, 60401, 60402, 60403, 60404, 60409];
const BOOLEAN = 2;

function statusOf(action: (descriptor: api.ProfilingControlDescriptor) => unknown) {
  try {
    action(new ProfilingControlDescriptor());
    return 0;
  } catch (error) {
    expect(error).toBeInstanceOf(api.HipError);
    return error.status;
  }
}

const set = (name, type, count, value) =>
  statusOf((descriptor) => descriptor.setAttribute(name, type, count, value));

describe('guards that fire before any device call work with no GPU and no HIP', () => {
  test('a new descriptor has the profiling-control type, is not finalized, and spells its four flags', () => {
    const descriptor = new ProfilingControlDescriptor();
    expect([descriptor.type, descriptor.isFinalized]).toEqual([34, false]);
    expect(`${descriptor}`).toBe(
      'ProfilingControlDescriptor: {eventsCreated=false, startRecorded=false, stopRecorded=false, finalized=false}',
    );
  });

  test("the constants are hipDNN's numbers", () => {
    const numbers = (prefix: string) =>
      Object.fromEntries(
        Object.entries(api).flatMap(([name, value]) =>
          name.startsWith(prefix) ? [[name.slice(prefix.length), value]] : [],
        ),
      );
    expect(numbers('HIPDNN_ATTR_PROFILING_')).toEqual({
      HANDLE_EXT: HANDLE,
      START_EXT: START,
      STOP_EXT: STOP,
      ELAPSED_MS_EXT: ELAPSED_MS,
      DEVICE_SYNC_EXT: DEVICE_SYNC,
      STALL_ARM_EXT: 60405,
      STALL_RELEASE_EXT: 60406,
      STALL_TIMED_OUT_EXT: 60407,
      STALL_USED_EXT: 60408,
      RESET_EXT: RESET,
    });
    expect(numbers('HIPDNN_TYPE_')).toEqual({ HANDLE: 0, BOOLEAN, INT64: 3, FLOAT: 4, DOUBLE: 5 });
    expect(numbers('HIPDNN_STATUS_')).toEqual({
      NOT_INITIALIZED: 1,
      BAD_PARAM: 2,
      BAD_PARAM_NULL_POINTER: 3,
      NOT_SUPPORTED: 8,
      INTERNAL_ERROR: 9,
    });
  });

  test('BAD_PARAM: start, stop or finalize without a handle', async () => {
    expect([
      set(START, BOOLEAN, 1, true),
      set(STOP, BOOLEAN, 1, false),
      statusOf((d) => d.finalize()),
    ]).toEqual([2, 2, 2]);
    await expect(new ProfilingControlDescriptor().finalizeAsync()).rejects.toMatchObject({ status: 2 });
  });

  test('BAD_PARAM: a count other than 1, a wrong type or a malformed handle', () => {
    for (const name of [START, STOP, DEVICE_SYNC, RESET]) {
      expect([set(name, BOOLEAN, 0, true), set(name, BOOLEAN, 2, true), set(name, 3, 1, true)]).toEqual([
        2, 2, 2,
      ]);
    }
    expect(set(HANDLE, BOOLEAN, 1, 1n << 20n)).toBe(2);
    for (const handle of ['stream', {}, -1n, 1.5, 7, true]) expect(set(HANDLE, 0, 1, handle)).toBe(2);
  });

  test('NOT_SUPPORTED: setting an unrelated, read-only or stall attribute', () => {
    for (const name of [100, ELAPSED_MS, 60405, 60406, 60407, 60408])
      expect(set(name, BOOLEAN, 1, true)).toBe(8);
  });

  test('NOT_INITIALIZED: getting anything before finalizing', () => {
    for (const name of [ELAPSED_MS, 100])
      expect(statusOf((descriptor) => descriptor.getAttribute(name, 4))).toBe(1);
  });

  test('the first guard wins: name, type, null value, count, then the null handle', () => {
    expect([set(100, 9, 2, null), set(START, 9, 2, null), set(START, BOOLEAN, 2, null)]).toEqual([8, 2, 3]);
    expect([set(HANDLE, 0, 2, 0n), set(HANDLE, 0, 1, 0n), set(HANDLE, 0, 1, 0)]).toEqual([2, 3, 3]);
  });

  test('RESET needs no handle, and a destroyed descriptor is a null one', () => {
    expect(set(RESET, BOOLEAN, 1, true)).toBe(0);
    for (const use of [
      (d) => d.finalize(),
      (d) => d.getAttribute(ELAPSED_MS, 4),
      (d) => d.setAttribute(RESET, BOOLEAN, 1, true),
    ]) {
      const afterDestroying = (descriptor) => {
        descriptor.destroy();
        descriptor.destroy();
        use(descriptor);
      };
      expect(statusOf(afterDestroying)).toBe(3);
    }
  });
});
