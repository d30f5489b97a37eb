import fs from 'node:fs';
import { join } from 'node:path';
import { threadId } from 'node:worker_threads';
import { type Bus, messageOf, type Subscriber, type SubscriberHooks } from '@kernspan/core';
import { createForwarder } from '@kernspan/core/wire';
import { warnOnStderr } from '../stderr';
import * as layout from './layout';

// Kept from the start, because a program's tests may replace them.
const { closeSync, existsSync, openSync, writeFileSync, writevSync } = fs;

export class SpoolWriter {
  /** Why the last frame was refused, if it was. */
  trouble: string | undefined;
  /** Set for the last frames, which have no later chance. */
  ignoresBacklog = false;
  private readonly header = Buffer.alloc(layout.FRAME_HEADER_BYTES);
  private descriptor: number | undefined;
  private segment = 0;
  private position = 0;

  constructor(
    private readonly directory: string,
    private readonly stream: string,
  ) {}

  write(bytes: Uint8Array): boolean {
    try {
      this.descriptor ??= this.openSegment();
      this.header.writeUInt32LE(bytes.length);
      const size = this.header.length + bytes.length;
      // At a fixed position, so that a retry replaces a frame that was cut short.
      if (writevSync(this.descriptor, [this.header, bytes], this.position) < size)
        throw new Error('the disk is full');
      this.position += size;
    } catch (error) {
      this.trouble = messageOf(error);
      return false;
    }
    this.trouble = undefined;
    if (this.position >= layout.SEGMENT_BYTES) this.closeSegment();
    return true;
  }

  close(): void {
    // A thread that never published leaves no file.
    if (this.segment > 0 || this.position > 0) this.write(new Uint8Array(layout.END_OF_STREAM));
    this.closeSegment();
  }

  private path(segment: number): string {
    return join(this.directory, layout.segmentName(this.stream, segment));
  }

  private openSegment(): number {
    const farBehind = existsSync(this.path(this.segment - layout.MAX_UNREAD_SEGMENTS));
    if (farBehind && !this.ignoresBacklog) throw new Error('the reader is far behind');
    return openSync(this.path(this.segment), 'wx', 0o600);
  }

  private closeSegment(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.segment++;
    this.position = 0;
  }
}

/** The only subscriber in a thread that is traced by `kernspan run`. */
export function spoolSubscriber(directory: string, bus: Bus): Subscriber {
  const stream = layout.streamName(process.pid, threadId, layout.monotonicOrigin(bus));
  const writer = new SpoolWriter(directory, stream);
  const forwarder = createForwarder((bytes) => writer.write(bytes));
  return {
    ...forwarder,
    init(context) {
      const { flush } = forwarder.init(context) as SubscriberHooks;
      const finish = () => {
        writer.ignoresBacklog = true;
        flush?.();
        if (!writer.trouble) return writer.close();
        // With no folder, the run is over and this process has outlived it.
        if (!existsSync(directory)) return;
        warnOnStderr(`kernspan: the last events of process ${process.pid} were lost: ${writer.trouble}`);
        writeFileSync(join(directory, stream + layout.LOSS_SUFFIX), '');
      };
      return { flush, finish };
    },
  };
}
