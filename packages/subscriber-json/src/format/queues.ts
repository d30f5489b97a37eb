import type { AvailableTiming, QueueEvent } from '@kernspan/core';
import { type ByteWriter, piece } from './bytes';
import { Track } from './lanes';
import { line, metadata } from './text';

type Description = Omit<QueueEvent, 'type'>;

export class QueueState {
  readonly pid: number;
  readonly label: string;
  readonly host = new Track('host', 'X');
  readonly device = new Track('device', 'X');
  readonly untimed = new Track('device, time unknown', 'i');
  segment = 0;
  /** A result whose clock is the one that the file states for this queue. */
  clock: AvailableTiming | undefined = undefined;

  constructor(readonly description: Description) {
    const { thread, backend, name, queueId } = description;
    // Perfetto keeps process 0 for the system's idle time.
    this.pid = thread.pid >>> 0 || 1;
    this.label = `${thread.threadId ? `${thread.name}: ` : ''}${backend} ${name} [${queueId}]`;
  }
}

/** The live queues. Each queue and lane is described in a segment just before its first use there. */
export class Queues {
  segment = 1;
  private readonly live = new Map<number, QueueState>();
  private lastTid = 0;

  constructor(private readonly out: ByteWriter) {}

  create(description: Description): QueueState {
    const queue = new QueueState(description);
    this.live.set(description.queueId, queue);
    return this.describe(queue);
  }

  destroy({ queueId, time }: QueueEvent): void {
    if (!this.mention(queueId)) return;
    this.live.delete(queueId);
    this.out.text(line(metadata('kernspan_queue_end', { queueId, time })));
  }

  /** Undefined for a queue that is not live. */
  mention(queueId: number): QueueState | undefined {
    const queue = this.live.get(queueId);
    return queue && queue.segment !== this.segment ? this.describe(queue) : queue;
  }

  /** Events published for a queue that nobody announced are kept, on a nameless one. */
  use(queueId: number): QueueState {
    return (
      this.mention(queueId) ??
      this.create({
        queueId,
        time: 0,
        backend: 'unknown',
        name: 'queue',
        thread: { pid: 0, threadId: 0, name: 'main' },
      } as Description)
    );
  }

  private describe(queue: QueueState): QueueState {
    const { description, pid } = queue;
    queue.segment = this.segment;
    queue.clock = undefined;
    this.out.text(line(metadata('kernspan_queue', { ...description, type: undefined })));
    const { threadId, name } = description.thread;
    if (!threadId) this.out.text(line(metadata('process_name', { name }, pid)));
    return queue;
  }

  /** Starts the line of the slice that `track` placed last, up to and with its time. */
  startLine(queue: QueueState, track: Track): void {
    if (track.lane.segment !== this.segment) this.nameLane(queue, track);
    this.out.put(track.lane.prefix);
    this.out.microseconds(track.start);
  }

  private nameLane({ pid, label, description }: QueueState, track: Track): void {
    const { lane } = track;
    lane.segment = this.segment;
    lane.tid ||= ++this.lastTid;
    lane.prefix = piece(
      `{"ph":"${track.phase}","pid":${pid},"tid":${lane.tid},"q":${description.queueId},"ts":`,
    );
    const name = `${label} ${track.name}${lane.index ? ` #${lane.index + 1}` : ''}`;
    this.out.text(line(metadata('thread_name', { name }, pid, lane.tid)));
  }

  stateClock(queue: QueueState, timing: AvailableTiming): void {
    const { clock, resolution, floor } = timing;
    const stated = queue.clock;
    if (stated?.clock === clock && stated.resolution === resolution && stated.floor === floor) return;
    queue.clock = timing;
    const { queueId } = queue.description;
    this.out.text(line(metadata('kernspan_clock', { queueId, clock, resolution, floor })));
  }
}
