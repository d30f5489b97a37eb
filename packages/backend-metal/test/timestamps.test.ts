import { describe, expect, it } from 'vitest';
import { validateTimestamps } from '../src';

describe('validateTimestamps', () => {
  it('gives seconds on the mach clock, which it names', () => {
    expect(validateTimestamps(4, 10.25, 10.5)).toEqual({
      status: 'available',
      clock: 'system_mach_time',
      startSeconds: 10.25,
      endSeconds: 10.5,
    });
    expect(validateTimestamps(4, Number.MIN_VALUE, 2 * Number.MIN_VALUE).status).toBe('available');
  });

  it.each([
    ...[0, 1, 2, 3, 5].map((status) => [status, Number.NaN, -1, 'not_healthy_completed']),
    [4, Number.NaN, -1, 'non_finite'],
    [4, 1, Number.POSITIVE_INFINITY, 'non_finite'],
    [4, Number.NEGATIVE_INFINITY, 1, 'non_finite'],
    [4, 0, 0, 'non_positive'],
    [4, -1, 1, 'non_positive'],
    [4, 2, -0, 'non_positive'],
    [4, 2, 2, 'not_strictly_ordered'],
    [4, 2, 1, 'not_strictly_ordered'],
  ])('lets the first match win: status %s, %s to %s is %s', (status, start, end, reason) => {
    expect(validateTimestamps(status, start, end)).toMatchObject({ status: 'unknown', reason });
  });

  it('keeps the checked status and the exact bits through serialisation, and has no duration', () => {
    expect(JSON.parse(JSON.stringify(validateTimestamps(4, -0, Number.POSITIVE_INFINITY)))).toEqual({
      status: 'unknown',
      reason: 'non_finite',
      checkedStatus: 4,
      rawBits: { start: '8000000000000000', end: '7ff0000000000000' },
    });
  });
});
