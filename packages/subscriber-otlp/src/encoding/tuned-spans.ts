// The hot path. Parts that spans share are encoded once by the plain encoder and copied; only IDs and times are written.
import type { QueueEvent, TaskTimingEvent } from '@kernspan/core';
import type { Parent } from '../parents';
import type { Batch } from './batch';
import { whole } from './model';
import { encode, putVarint, varintSize } from './protobuf';
import { QueueCache } from './queue-cache';
import { SPAN } from './schemas';
import { ShapeCache } from './shape-cache';
import { DURATION, nanoseconds, parentFields, QUEUE_LATENCY, UNCERTAINTY } from './spans';

const ID_AND_TIMES_SIZE = 10 + 9 + 9;
const WORD = 2 ** 32;

/** An integer attribute up to its value's varint. Its two lengths are as for a varint of no bytes. */
const integerPrefix = (key: string) =>
  Uint8Array.of(0x4a, key.length + 5, 0x0a, key.length, ...Buffer.from(key), 0x12, 1, 0x18);

const [DURATION_PREFIX, UNCERTAINTY_PREFIX, LATENCY_PREFIX] = [
  integerPrefix(DURATION),
  integerPrefix(UNCERTAINTY),
  integerPrefix(QUEUE_LATENCY),
];

/** A value of -1 leaves the attribute out. */
const integerSize = (prefix: Uint8Array, value: number) =>
  value < 0 ? 0 : prefix.length + varintSize(value);

function putInteger(bytes: Uint8Array, at: number, prefix: Uint8Array, value: number): number {
  if (value < 0) return at;
  bytes.set(prefix, at);
  const valueAt = at + prefix.length;
  const end = putVarint(bytes, valueAt, value);
  bytes[at + 1] = end - at - 2;
  bytes[valueAt - 2] = end - valueAt + 1;
  return end;
}

export class TunedSpanWriter {
  private readonly originHigh: number;
  private readonly originLow: number;
  private readonly shapes = new ShapeCache();
  private readonly queues = new QueueCache();
  private parent: Parent | undefined = undefined;
  private parentBytes: Uint8Array = new Uint8Array(0);

  constructor(
    origin: bigint,
    private readonly batch: Batch,
  ) {
    this.originHigh = Number(origin >> 32n);
    this.originLow = Number(origin & 0xffffffffn);
  }

  write(
    task: TaskTimingEvent,
    queue: QueueEvent | undefined,
    parent: Parent,
    idHigh: number,
    idLow: number,
  ): void {
    if (parent !== this.parent) {
      this.parent = parent;
      this.parentBytes = encode(SPAN, parentFields(parent));
    }
    this.queues.select(queue);
    const { batch, parentBytes } = this;
    const { place, own } = this.queues;
    const { timing, beginTime } = task;
    const shape = this.shapes.get(task);
    const timed = timing.status === 'available';
    const duration = timed ? nanoseconds(timing.end - timing.start) : -1;
    const uncertainty = timed ? nanoseconds(timing.uncertainty) : -1;
    const latency = timed && task.submissionSeen ? nanoseconds(timing.start - beginTime) : -1;
    const length =
      parentBytes.length +
      ID_AND_TIMES_SIZE +
      shape.length +
      place.length +
      own.length +
      integerSize(DURATION_PREFIX, duration) +
      integerSize(UNCERTAINTY_PREFIX, uncertainty) +
      integerSize(LATENCY_PREFIX, latency);

    let at = batch.claim(1 + varintSize(length) + length);
    const { bytes, view } = batch;
    bytes[at] = 0x12; // ScopeSpans.spans
    at = putVarint(bytes, at + 1, length);
    bytes.set(parentBytes, at);
    at += parentBytes.length;
    view.setUint16(at, 0x1208); // Span.span_id, of 8 bytes
    view.setInt32(at + 2, idHigh);
    view.setInt32(at + 6, idLow);
    this.putTime(at + 10, 0x39, timed ? timing.start : beginTime); // Span.start_time_unix_nano
    this.putTime(at + 19, 0x41, timed ? timing.end : beginTime); // Span.end_time_unix_nano
    at += ID_AND_TIMES_SIZE;
    bytes.set(shape, at);
    at += shape.length;
    bytes.set(place, at);
    at += place.length;
    bytes.set(own, at);
    at = putInteger(bytes, at + own.length, DURATION_PREFIX, duration);
    at = putInteger(bytes, at, UNCERTAINTY_PREFIX, uncertainty);
    putInteger(bytes, at, LATENCY_PREFIX, latency);
  }

  /** Adds the origin in two 32-bit halves, because epoch nanoseconds do not fit in a double. */
  private putTime(at: number, tag: number, time: number): void {
    const { bytes, view } = this.batch;
    const exact = whole(time);
    const high = Math.floor(exact / WORD);
    const low = exact - high * WORD + this.originLow;
    bytes[at] = tag;
    view.setUint32(at + 1, low, true);
    view.setUint32(at + 5, this.originHigh + high + (low >= WORD ? 1 : 0), true);
  }
}
