import { statSync } from 'node:fs';
import { type Cursor, MalformedRecord } from './cursor';
import { type Destination, RecordPublisher } from './records';
import type { Ring } from './ring';

const ownPidNamespace = () => statSync('/proc/self/ns/pid', { throwIfNoEntry: false })?.ino ?? 0;

/** One traced process: moves its records to the bus, and accounts for what it lost. */
export class Source {
  readonly label: string;
  private readonly publisher: RecordPublisher;
  private readonly pidIsOurs: boolean;
  private droppedTasks = 0;
  private lostEvents = 0;
  holding = false;

  constructor(
    readonly ring: Ring,
    private readonly to: Destination,
  ) {
    const { pid, processName } = ring;
    this.label = `${processName} (pid ${pid})`;
    this.publisher = new RecordPublisher(to, { pid, threadId: 0, name: processName });
    this.pidIsOurs = pid > 0 && ring.pidNamespace === ownPidNamespace();
  }

  /** A process in another container counts as alive until the channel finishes. */
  isAlive(): boolean {
    try {
      return !this.pidIsOurs || process.kill(this.ring.pid, 0);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === 'EPERM';
    }
  }

  /** Publishes what has been written so far. Returns whether there was anything. */
  drain(cursor: Cursor, isFinal: boolean): boolean {
    const { ring } = this;
    const { head, droppedTasks, lostEvents, holding } = ring.progress();
    const start = ring.tail;
    while (ring.tail < head) {
      const size = ring.read(cursor.bytes, head);
      const used = this.publisher.publish(cursor, size);
      if (used > 0) ring.release(used);
      else if (isFinal || size === cursor.bytes.length) throw new MalformedRecord('a record has no end');
      else break;
    }
    this.holding = holding;
    this.reportDrops(droppedTasks - this.droppedTasks, lostEvents - this.lostEvents);
    return ring.tail > start;
  }

  private reportDrops(droppedTasks: number, lostEvents: number): void {
    if (droppedTasks < 0 || lostEvents < 0 || droppedTasks + lostEvents === 0) return;
    this.droppedTasks += droppedTasks;
    this.lostEvents += lostEvents;
    const { bus, backend } = this.to;
    bus.report({
      code: 'channel_full',
      message: `${this.label} made ${backend} records faster than they were read, so some were dropped and counted. Give it more room, for example with the backend "${backend}?bufferMiB=256".`,
      droppedTasks,
      lostEvents,
      attributes: { pid: this.ring.pid },
    });
  }

  /** After the last `drain`. */
  close(damaged: boolean): void {
    const { bus, backend } = this.to;
    if (this.holding && !damaged) {
      bus.report({
        code: 'records_not_flushed',
        message: `${this.label} did not hand over its last ${backend} records: it was killed, or skipped its exit handlers. The work of its last moments may be missing.`,
        lostEvents: 1,
        attributes: { pid: this.ring.pid },
      });
    }
    this.publisher.close(damaged || this.lostEvents > 0 ? 'result_lost' : 'process_exited');
    this.ring.close();
  }
}
