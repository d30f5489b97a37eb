import { unknown } from '@kernspan/core';
import type { Timestamps } from './types';

export const CLOCK = 'system_mach_time';

/** MTLCommandBufferStatus. */
export const COMMITTED = 2;
export const COMPLETED = 4;
export const FAILED = 5;

function bitsOf(value: number): string {
  const view = new DataView(new ArrayBuffer(8));
  view.setFloat64(0, value);
  return view.getBigUint64(0).toString(16).padStart(16, '0');
}

function faultOf(status: number, start: number, end: number) {
  if (status !== COMPLETED) return 'not_healthy_completed';
  if (!Number.isFinite(start) || !Number.isFinite(end)) return 'non_finite';
  if (start <= 0 || end <= 0) return 'non_positive';
  return end <= start ? 'not_strictly_ordered' : undefined;
}

/** Judges a command buffer's `status`, `GPUStartTime` and `GPUEndTime`. */
export function validateTimestamps(status: number, startSeconds: number, endSeconds: number): Timestamps {
  const fault = faultOf(status, startSeconds, endSeconds);
  if (!fault) return { status: 'available', clock: CLOCK, startSeconds, endSeconds };
  const rawBits = { start: bitsOf(startSeconds), end: bitsOf(endSeconds) };
  return unknown(fault, { checkedStatus: status, rawBits });
}
