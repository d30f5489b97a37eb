import type { LiveBus } from '../bus';
import type { BusEvent, QueueEvent, TaskEvent, Thread } from '../events';
import { taskEvent, timingEvent } from '../task';
import { type Timing, type UnknownReason, unknown } from '../timing';
import { IdTable } from './id-table';

// Task IDs are translated a block at a time, so that an edge can name a task that was long forgotten.
const ID_BLOCK = 16_384;

/** Publishes one sender's events under this bus's IDs, and keeps the order rules whatever the sender does. */
export class Relay {
  private readonly queues = new Map<number, QueueEvent<'queue_create'>>();
  private readonly open = new IdTable<{ id: number; begin: TaskEvent; ended: boolean }>();
  private readonly blocks = new Map<number, number>();
  private latest = 0;

  constructor(
    private readonly bus: LiveBus,
    private readonly offset: number,
    private readonly thread: Thread | undefined,
  ) {}

  taskId(sendersId: number): number {
    const block = Math.floor((sendersId - 1) / ID_BLOCK);
    let first = this.blocks.get(block);
    if (first === undefined) {
      first = this.bus.nextTaskId;
      this.bus.nextTaskId += ID_BLOCK;
      this.blocks.set(block, first);
    }
    return first + (sendersId - 1 - block * ID_BLOCK);
  }

  queueId(sendersId: number | undefined): number | undefined {
    return this.queues.get(sendersId as number)?.queueId;
  }

  time(sendersTime: number): number {
    if (!Number.isFinite(sendersTime)) throw new RangeError('a time is not a number');
    const time = sendersTime + this.offset;
    if (time > this.latest) this.latest = time;
    return time;
  }

  begin(sendersId: number, begin: TaskEvent<'task_begin'>): void {
    if (this.open.get(sendersId)) return;
    this.open.add({ id: sendersId, begin, ended: false });
    this.bus.publish(begin);
  }

  end(sendersId: number, time: number): void {
    const task = this.open.get(sendersId);
    if (!task || task.ended) return;
    task.ended = true;
    if (!task.begin.onDevice) this.open.delete(sendersId);
    this.bus.publish(taskEvent('task_end', task.begin, time));
  }

  settle(sendersId: number, timing: Timing): void {
    const task = this.open.get(sendersId);
    if (!task) return;
    if (!task.ended) this.end(sendersId, task.begin.onDevice ? task.begin.time : this.latest);
    if (this.open.delete(sendersId)) this.bus.publish(timingEvent(task.begin, timing));
  }

  event(event: Exclude<BusEvent, { taskId: number }>): void {
    const time = this.time(event.time);
    const queueId = this.queueId(event.queueId);
    if (event.type === 'diagnostic') {
      this.bus.publish({ ...event, time, queueId });
    } else if (event.type === 'queue_create') {
      const created = {
        ...event,
        time,
        queueId: this.bus.nextQueueId++,
        thread: this.thread ?? event.thread,
      };
      this.queues.set(event.queueId, created);
      this.bus.publish(created);
    } else if (queueId === undefined) {
      return;
    } else if (event.type === 'queue_destroy') {
      this.destroy(event.queueId, time);
    } else if (event.type === 'edge') {
      const [fromTaskId, toTaskId] = [this.taskId(event.fromTaskId), this.taskId(event.toTaskId)];
      this.bus.publish({ ...event, time, queueId, fromTaskId, toTaskId });
    } else if (event.type === 'counter') {
      this.bus.publish({ ...event, time, queueId });
    }
  }

  /** The sender is gone. Its queues were not destroyed, so no event says that they were. */
  close(reason: UnknownReason): void {
    const timing = unknown(reason);
    for (const sendersId of this.open.ids()) this.settle(sendersId, timing);
    for (const { queueId } of this.queues.values()) this.bus.queues.delete(queueId);
    this.queues.clear();
  }

  private destroy(sendersId: number, time: number): void {
    const created = this.queues.get(sendersId) as QueueEvent;
    this.queues.delete(sendersId);
    this.bus.publish({ ...created, type: 'queue_destroy', time });
  }
}
