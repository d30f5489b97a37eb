import { originOn } from '@kernspan/core';

// Each traced thread appends frames to numbered segment files in a private folder, and `kernspan run` reads and
// deletes them. Unlike a pipe, a file never makes the program wait for the reader, and outlives a SIGKILL.
// A frame is a 32-bit length and that many bytes.

export const FRAME_HEADER_BYTES = 4;
/** In place of a length: the thread has finished. */
export const END_OF_STREAM = 0;

/** A segment ends with the first frame that reaches this size. */
export const SEGMENT_BYTES = 8 * 2 ** 20;
/** A thread this far ahead of the reader drops new tasks, and counts them. */
export const MAX_UNREAD_SEGMENTS = 64;

/** The monotonic clock is the one that all processes share, so it places their buses against each other. */
export const monotonicOrigin = (bus: { now(): number }): bigint => originOn(bus, process.hrtime.bigint);

export const streamName = (pid: number, threadId: number, origin: bigint) => `${pid}_${threadId}_${origin}`;

/** An empty file, which a full disk may still take: the stream's last frames could not be written. */
export const LOSS_SUFFIX = '.lost';

export const segmentName = (stream: string, segment: number) => `${stream}.${segment}`;

export function parseFirstSegment(file: string): { stream: string; pid: number; origin: bigint } | undefined {
  const [, stream, pid, origin] = /^((\d+)_\d+_(-?\d+))\.0$/.exec(file) ?? [];
  return stream && origin ? { stream, pid: Number(pid), origin: BigInt(origin) } : undefined;
}
