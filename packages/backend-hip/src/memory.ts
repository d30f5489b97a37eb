import type { DeviceBuffer } from './api';
import { attempt, HipError } from './errors';
import type { Track } from './track';

/** Each queue counts what was allocated on it, because reports add the queues up. */
function count(track: Track, delta: number): void {
  track.liveBytes += delta;
  track.queue.counter('buffer_bytes', track.liveBytes, { unit: 'bytes', attributes: { delta } });
}

export class LiveBuffer implements DeviceBuffer {
  readonly address: bigint;
  /** The address as a kernel argument. Undefined once freed. */
  argument: BigUint64Array | undefined;

  constructor(
    private readonly track: Track,
    readonly byteLength: number,
  ) {
    const task = track.queue.begin('allocate', { kind: 'alloc', attributes: { bytes: byteLength } });
    try {
      this.address = attempt(`allocate ${byteLength} bytes`, () =>
        track.native.allocate(track.id, byteLength),
      );
    } finally {
      task.end();
    }
    this.argument = BigUint64Array.of(this.address);
    count(track, byteLength);
  }

  destroy(): void {
    if (!this.argument) return;
    this.argument = undefined;
    const { connection, facts } = this.track;
    // The buffer belongs to the device, and may have outlived its stream.
    attempt('free the buffer', () =>
      connection.onDevice(facts.device, (id) => connection.native.free(id, this.address)),
    );
    count(this.track, -this.byteLength);
  }
}

export function liveBuffer(buffer: unknown): LiveBuffer & { argument: BigUint64Array } {
  if (!(buffer instanceof LiveBuffer))
    throw new HipError('That is not a device buffer. Make one with allocate().');
  if (!buffer.argument) throw new HipError('The buffer was destroyed. Allocate another.');
  return buffer as LiveBuffer & { argument: BigUint64Array };
}
