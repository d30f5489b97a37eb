import type { Task, TaskOptions } from './api';
import { now } from './clock';
import type {
  Attributes,
  Site,
  TaskEvent,
  TaskFields,
  TaskKind,
  TaskTimingEvent,
  TraceContext,
} from './events';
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

export class LiveTask implements Task, TaskFields {
  readonly queueId: number;
  readonly taskId: number;
  readonly kind: TaskKind;
  readonly onDevice: boolean;
  readonly submissionSeen: boolean;
  readonly parentId: number | undefined;
  readonly regions: readonly string[] | undefined;
  readonly site: Site | undefined;
  readonly instance: number | undefined;
  readonly traceContext: TraceContext | undefined;
  readonly attributes: Attributes | undefined;
  readonly beginTime: number;
  /** What this task's children carry as `regions`. */
  readonly childRegions: readonly string[] | undefined;
  /** Links in the queue's list of unfinished tasks. */
  older: LiveTask | undefined = undefined;
  newer: LiveTask | undefined = undefined;
  private ended = false;
  private settled = false;

  constructor(
    private readonly queue: LiveQueue,
    readonly name: string,
    kind: TaskKind,
    options: TaskOptions,
  ) {
    const { bus } = queue;
    const parent = (options.parent === undefined ? bus.currentRegion() : options.parent) as LiveTask | null;
    const entry = options.site && bus.sites.find(options.site);
    let { traceContext } = options;
    if (traceContext === undefined && options.onDevice) traceContext = bus.currentTraceContext();
    this.queueId = queue.id;
    this.taskId = bus.nextTaskId++;
    this.kind = kind;
    this.onDevice = options.onDevice === true;
    this.submissionSeen = options.submissionSeen !== false;
    this.parentId = parent?.taskId;
    this.regions = parent?.childRegions;
    this.childRegions = kind === 'region' ? [...(this.regions ?? []), name] : this.regions;
    this.site = entry?.site;
    this.instance = entry && ++entry.visits;
    this.traceContext = traceContext ?? undefined;
    this.attributes = options.attributes;
    this.beginTime = options.time ?? now();
  }

  get id(): number {
    return this.taskId;
  }

  end(time?: number): void {
    if (this.ended) return;
    this.ended = true;
    if (!this.onDevice) this.queue.release(this);
    const { dispatcher } = this.queue.bus;
    if (!dispatcher.wanted.task_end) return;
    const endTime = this.submissionSeen ? (time ?? now()) : this.beginTime;
    dispatcher.dispatch(taskEvent('task_end', this, endTime));
  }

  settle(timing: Timing): void {
    this.end();
    if (this.settled || !this.onDevice) return;
    this.settled = true;
    this.queue.release(this);
    const { dispatcher, books } = this.queue.bus;
    books.settle(timing);
    if (dispatcher.wanted.task_timing) dispatcher.dispatch(timingEvent(this, timing));
  }

  waitsOn(earlier: Task): void {
    const { dispatcher } = this.queue.bus;
    if (!dispatcher.wanted.edge || this.ended || !earlier.id || dispatcher.refuses()) return;
    const { queueId, taskId, beginTime } = this;
    dispatcher.dispatch({ type: 'edge', time: beginTime, queueId, fromTaskId: earlier.id, toTaskId: taskId });
  }
}
