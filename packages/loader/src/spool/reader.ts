import { closeSync, existsSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { type Bus, messageOf } from '@kernspan/core';
import { Receiver } from '@kernspan/core/wire';
import * as layout from './layout';

const IDLE_MS = 25;
/** Small, so that subscribers get turns of the event loop to send what they were given. */
const READ_BYTES = 256 * 1024;
/** Leaving a stream leaves its unfinished tasks to age into the old heap, so one with a backlog is kept for a while. */
const READS_IN_A_ROW = 32;

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function readAt(path: string, into: Buffer, position: number): Buffer {
  let descriptor: number;
  try {
    descriptor = openSync(path, 'r');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return into.subarray(0, 0);
    throw error;
  }
  try {
    return into.subarray(0, readSync(descriptor, into, 0, into.length, position));
  } finally {
    closeSync(descriptor);
  }
}

/** One traced thread's segments. */
class Stream {
  finished = false;
  /** Whether the thread itself said that it had finished. */
  saidGoodbye = false;
  private segment = 0;
  private position = 0;
  private lastSegment = Infinity;
  // A process in another PID namespace is never seen alive, and must not be taken for dead.
  private seenAlive = false;

  constructor(
    private readonly path: string,
    readonly pid: number,
    readonly receiver: Receiver,
  ) {}

  /** Reads no segment that is begun after this, so that a thread that writes on cannot hold the run for ever. */
  limit(): void {
    this.lastSegment = this.segment;
    while (existsSync(layout.segmentName(this.path, this.lastSegment + 1))) this.lastSegment++;
  }

  /** Publishes some whole frames, and says whether there were any. */
  read(scratch: Buffer): boolean {
    const alive = isAlive(this.pid);
    const file = layout.segmentName(this.path, this.segment);
    const bytes = this.readFrames(file, scratch);
    let offset = 0;
    while (!this.finished && offset + layout.FRAME_HEADER_BYTES <= bytes.length) {
      const length = bytes.readUInt32LE(offset);
      const end = offset + layout.FRAME_HEADER_BYTES + length;
      if (end > bytes.length) break;
      if (length === layout.END_OF_STREAM) this.finished = this.saidGoodbye = true;
      else this.receiver.push(bytes.subarray(end - length, end));
      offset = end;
    }
    this.position += offset;
    if (offset === 0 && this.seenAlive && !alive) this.finished = true;
    this.seenAlive ||= alive;
    if (this.finished || this.position >= layout.SEGMENT_BYTES) {
      rmSync(file, { force: true });
      this.finished ||= this.segment >= this.lastSegment;
      this.segment++;
      this.position = 0;
    }
    return offset > 0;
  }

  private readFrames(file: string, scratch: Buffer): Buffer {
    const bytes = readAt(file, scratch, this.position);
    if (bytes.length < scratch.length) return bytes;
    const needed = layout.FRAME_HEADER_BYTES + bytes.readUInt32LE(0);
    return needed > bytes.length ? readAt(file, Buffer.allocUnsafe(needed), this.position) : bytes;
  }
}

/** Publishes what traced threads write into `directory`, until `stop` is called and all of it has been read. */
export function readSpool(directory: string, bus: Bus): { stop(): Promise<void> } {
  const origin = layout.monotonicOrigin(bus);
  const streams = new Map<string, Stream>();
  const scratch = Buffer.allocUnsafe(READ_BYTES);
  let stopping = false;

  const discover = () => {
    for (const file of readdirSync(directory)) {
      if (file.endsWith(layout.LOSS_SUFFIX)) {
        const message = 'The last events of a traced thread could not be handed over.';
        bus.report({ code: 'hand_over_failed', level: 'info', message, lostEvents: 1 });
        rmSync(join(directory, file));
      }
      const found = layout.parseFirstSegment(file);
      if (!found || streams.has(found.stream)) continue;
      const receiver = new Receiver(bus, { offset: Number(found.origin - origin) });
      streams.set(found.stream, new Stream(join(directory, found.stream), found.pid, receiver));
    }
  };
  const close = ({ receiver, saidGoodbye, pid }: Stream) => {
    receiver.close();
    if (saidGoodbye) return;
    const message = `A thread of process ${pid} was killed or is still running. What it did after its last hand-over is not in the trace.`;
    bus.report({ code: 'thread_cut_off', level: 'info', message });
  };
  /** Says whether there was anything to read. */
  const readEach = async (interrupted = () => false) => {
    let progressed = false;
    for (const [name, stream] of streams) {
      for (let reads = 0; reads < READS_IN_A_ROW && !stream.finished && !interrupted(); reads++) {
        if (!stream.read(scratch)) break;
        progressed = true;
        bus.flush();
        await setImmediate();
      }
      if (!stream.finished) continue;
      close(stream);
      streams.delete(name);
    }
    bus.flush();
    return progressed;
  };
  const pump = async () => {
    while (!stopping) {
      discover();
      if (!(await readEach(() => stopping))) await setTimeout(IDLE_MS);
    }
    discover();
    for (const stream of streams.values()) stream.limit();
    while (await readEach());
  };
  const pumping = pump()
    .catch((error: unknown) => {
      const message = `Could not read the traced program's events: ${messageOf(error)}`;
      bus.report({ code: 'hand_over_damaged', message, lostEvents: 1 });
    })
    .then(() => {
      for (const stream of streams.values()) close(stream);
    });
  return {
    stop() {
      stopping = true;
      return pumping;
    },
  };
}
