import type { Task } from './api';
import { now } from './clock';
import type { EndInAdvance } from './end-in-advance';
import type { TaskEvent, TaskFields, TaskTimingEvent } from './events';
import type { LiveQueue } from './queue';
import type { Timing } from './timing';

/** Shared by every task that is not recorded, so that those allocate nothing. */
export const INERT_TASK: Task = Object.freeze({ id: 0, end() {}, settle() {}, waitsOn() {} });

// Spelled out, not spread: each event type then has one shape, built in one step.
export function taskEvent<Type extends TaskEvent['type']>(
  type: Type,
  task: TaskFields,
  time: number,
): TaskEvent<Type> {
  return {
    type,
    queueId: task.queueId,
    taskId: task.taskId,
    name: task.name,
    kind: task.kind,
    onDevice: task.onDevice,
    submissionSeen: task.submissionSeen,
    parentId: task.parentId,
    regions: task.regions,
    site: task.site,
    instance: task.instance,
    traceContext: task.traceContext,
    attributes: task.attributes,
    beginTime: task.beginTime,
    time,
  };
}

export function timingEvent(task: TaskFields, timing: Timing): TaskTimingEvent {
  return {
    type: 'task_timing',
    queueId: task.queueId,
    taskId: task.taskId,
    name: task.name,
    kind: task.kind,
    onDevice: true,
    submissionSeen: task.submissionSeen,
    parentId: task.parentId,
    regions: task.regions,
    site: task.site,
    instance: task.instance,
    traceContext: task.traceContext,
    attributes: task.attributes,
    beginTime: task.beginTime,
    timing,
  };
}

export class LiveTask implements Task {
  /** What this task's children carry as `regions`. */
  readonly childRegions: readonly string[] | undefined;
  /** Links in the queue's list of unfinished tasks. */
  older: LiveTask | undefined = undefined;
  newer: LiveTask | undefined = undefined;
  private ended = false;
  private settled = false;

  constructor(
    private readonly queue: LiveQueue,
    readonly fields: EndInAdvance,
  ) {
    this.childRegions = fields.kind === 'region' ? [...(fields.regions ?? []), fields.name] : fields.regions;
  }

  get id(): number {
    return this.fields.taskId;
  }

  end(time?: number): void {
    if (this.ended) return;
    this.ended = true;
    const { fields, queue } = this;
    if (!fields.onDevice) queue.release(this);
    const { dispatcher } = queue.bus;
    if (!dispatcher.wanted.task_end) return;
    if (fields.submissionSeen) fields.time = time ?? now();
    dispatcher.dispatch(fields);
  }

  settle(timing: Timing): void {
    this.end();
    if (this.settled || !this.fields.onDevice) return;
    this.settled = true;
    this.queue.release(this);
    const { dispatcher, books } = this.queue.bus;
    books.settle(timing);
    if (dispatcher.wanted.task_timing) dispatcher.dispatch(timingEvent(this.fields, timing));
  }

  waitsOn(earlier: Task): void {
    const { dispatcher } = this.queue.bus;
    if (!dispatcher.wanted.edge || this.ended || !earlier.id || dispatcher.refuses()) return;
    const { queueId, taskId, beginTime } = this.fields;
    dispatcher.dispatch({ type: 'edge', time: beginTime, queueId, fromTaskId: earlier.id, toTaskId: taskId });
  }
}
