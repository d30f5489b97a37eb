import type {
  Attributes,
  CounterEvent,
  DiagnosticEvent,
  QueueEvent,
  TaskKind,
  TaskTimingEvent,
} from '@kernspan/core';
import { cleanText, type Message, whole } from '../encoding/model';
import { nanoseconds } from '../encoding/spans';
import { BusyTime } from './busy-time';
import { Histogram, seconds } from './histogram';
import { SeriesTable } from './series';

const MAX_KERNEL_SERIES = 1000;
const MAX_OTHER_SERIES = 128;
const MAX_LABEL = 256;
const DELTA = 1;
const CUMULATIVE = 2;
const MEMORY_TYPES = new Map([
  ['buffer_bytes', 'buffer'],
  ['texture_bytes', 'texture'],
]);

interface Total {
  value: number;
}

/** What is kept for a live queue. */
export class QueueState {
  readonly busyTime = new BusyTime();
  readonly backend: string | undefined;
  readonly device: string | undefined;
  liveBytes: Map<Total, number> | undefined = undefined;
  /** Its series of busy time, and the period in which that was looked up. */
  busy: Total | undefined = undefined;
  period = 0;

  constructor(readonly event: QueueEvent | undefined) {
    this.backend = label(event?.backend);
    this.device = label(event?.device);
  }

  get labels(): Attributes {
    return { 'kernspan.backend': this.backend, 'kernspan.device': this.device };
  }
}

interface KernelSeries extends Pick<QueueState, 'backend' | 'device'> {
  readonly kind: TaskKind;
  readonly histogram: Histogram;
}

const label = (text: string | undefined) => text && cleanText(text, MAX_LABEL);
const totals = () => new SeriesTable<Total>(MAX_OTHER_SERIES, () => ({ value: 0 }));
const count = ({ value }: Total) => ({ asInt: String(whole(value)) });

/** Counts every device task, sampled or not. */
export class Metrics {
  private readonly durations = new SeriesTable(MAX_KERNEL_SERIES, () => new Histogram());
  private readonly busy = totals();
  private readonly memory = totals();
  private readonly tasks = totals();
  private readonly losses = totals();
  /** Lets a task find its histogram without building a key. */
  private readonly kernels = new Map<string, KernelSeries[]>();
  private period = 0;
  private timed = 0;

  constructor(
    private readonly delta: boolean,
    private since: bigint,
  ) {}

  addTask(task: TaskTimingEvent, queue: QueueState): void {
    const { timing } = task;
    if (timing.status === 'unknown') {
      this.tasks.get({ 'kernspan.outcome': 'unknown', 'kernspan.timing.reason': timing.reason }).value++;
      return;
    }
    this.timed++;
    this.busyOf(queue).value += queue.busyTime.add(timing.start, timing.end);
    this.histogramOf(task, queue).add(nanoseconds(timing.end - timing.start));
  }

  addCounter({ name, value }: CounterEvent, queue: QueueState): void {
    const type = MEMORY_TYPES.get(name);
    if (!type || !Number.isFinite(value)) return;
    const total = this.memory.get({ 'kernspan.memory.type': type, ...queue.labels });
    queue.liveBytes ??= new Map();
    total.value += value - (queue.liveBytes.get(total) ?? 0);
    queue.liveBytes.set(total, value);
  }

  addDiagnostic({ subscriber, droppedTasks, lostEvents }: DiagnosticEvent): void {
    if (subscriber !== undefined) return;
    if (droppedTasks > 0) this.tasks.get({ 'kernspan.outcome': 'dropped' }).value += droppedTasks;
    this.addLoss('capture', droppedTasks + lostEvents);
  }

  addLoss(stage: 'capture' | 'export', lost: number): void {
    this.losses.get({ 'kernspan.stage': stage }).value += lost;
  }

  removeQueue(queue: QueueState): void {
    for (const [total, bytes] of queue.liveBytes ?? []) total.value -= bytes;
  }

  /** The metrics up to `now`, in epoch nanoseconds. */
  collect(now: bigint): Message[] {
    this.tasks.get({ 'kernspan.outcome': 'timed' }).value = this.timed;
    // An alert on losses needs the zero before the first one.
    this.addLoss('capture', 0);
    this.addLoss('export', 0);
    const period = { startTimeUnixNano: String(this.since), timeUnixNano: String(now) };
    const aggregationTemporality = this.delta ? DELTA : CUMULATIVE;
    const traits = {
      histogram: { aggregationTemporality },
      sum: { aggregationTemporality, isMonotonic: true },
      gauge: {},
    };
    const metrics: Message[] = [];
    const add = (
      type: keyof typeof traits,
      name: string,
      unit: string,
      description: string,
      points: Message[],
    ) => {
      const dataPoints = points.map((point) => ({ ...point, ...period }));
      if (points.length > 0)
        metrics.push({ name, unit, description, [type]: { ...traits[type], dataPoints } });
    };
    const durations = this.durations.points((histogram) => histogram.fields());
    const busy = this.busy.points(({ value }) => ({ asDouble: seconds(value) }));
    add('histogram', 'kernspan.task.duration', 's', 'Device time of each timed task', durations);
    add('sum', 'kernspan.queue.busy_time', 's', 'Time with a task running, overlaps counted once', busy);
    add('gauge', 'kernspan.memory.live', 'By', 'Device memory in use', this.memory.points(count));
    add('sum', 'kernspan.tasks', '{task}', 'Device tasks, by outcome', this.tasks.points(count));
    add(
      'sum',
      'kernspan.losses',
      '{event}',
      'Events not captured, and spans not delivered',
      this.losses.points(count),
    );
    if (this.delta) this.restart(now);
    return metrics;
  }

  private restart(now: bigint): void {
    for (const table of [this.durations, this.busy, this.tasks, this.losses, this.kernels]) table.clear();
    this.timed = 0;
    this.period++;
    this.since = now;
  }

  private histogramOf(task: TaskTimingEvent, queue: QueueState): Histogram {
    const name = task.name.length > MAX_LABEL ? task.name.slice(0, MAX_LABEL) : task.name;
    const { kind } = task;
    const { backend, device } = queue;
    const known = this.kernels.get(name);
    if (known)
      for (const each of known)
        if (each.kind === kind && each.device === device && each.backend === backend) return each.histogram;
    if (this.durations.full) return this.durations.overflow();
    const histogram = this.durations.get({
      'kernspan.name': label(name),
      'kernspan.kind': kind,
      ...queue.labels,
    });
    this.kernels.set(name, [...(known ?? []), { kind, backend, device, histogram }]);
    return histogram;
  }

  private busyOf(queue: QueueState): Total {
    if (queue.busy && queue.period === this.period) return queue.busy;
    queue.period = this.period;
    queue.busy = this.busy.get({ 'kernspan.queue.name': label(queue.event?.name), ...queue.labels });
    return queue.busy;
  }
}
