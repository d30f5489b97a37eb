import type { BusEvent, TaskEvent, TaskKind, TaskTimingEvent } from '@kernspan/core';
import { Distribution } from '../summary/distribution';
import { formatDuration, plural } from '../text/units';
import { Compiles } from './compiles';
import { Diagnostics } from './diagnostics';
import { Feeding } from './feeding';
import { findingsOf } from './findings';
import { spreadOf } from './histogram';
import { DetailedSummary } from './kernels';
import { MemoryUse } from './memory';
import { Regions } from './regions';
import { TimelineBuilder } from './timeline';
import type { Report } from './types';
import { Waits } from './waits';
import { WallTime } from './wall-time';

export interface ReportOptions {
  /** Count only tasks that start in this range, in nanoseconds since the trace's origin. */
  readonly fromNs?: number | undefined;
  readonly toNs?: number | undefined;
  /** Leave each kernel's first calls out of its row. */
  readonly warmupCalls?: number | undefined;
  /** Leave out everything until this long after the first device task was submitted. */
  readonly warmupNs?: number | undefined;
  readonly timeline?: boolean | undefined;
}

const OWN_SECTION: readonly TaskKind[] = ['copy', 'fill', 'wait', 'compile', 'region', 'frame'];

/** Turns bus events, live or read from a trace, into a `Report`, in bounded memory. */
export class ReportBuilder {
  private readonly summary: DetailedSummary;
  private readonly timeline: TimelineBuilder | undefined;
  private readonly wall = new WallTime();
  private readonly regions = new Regions();
  private readonly waits = new Waits();
  private readonly compiles = new Compiles();
  private readonly memory = new MemoryUse();
  private readonly diagnostics = new Diagnostics();
  private readonly feeding = new Feeding();
  private readonly frames = new Distribution();
  private readonly latency = new Distribution();
  /** Device tasks outside the time range, and the first and last of their starts. */
  private readonly outside = { tasks: 0, first: Infinity, last: -Infinity };
  private from: number;
  private readonly to: number;

  constructor(private readonly options: ReportOptions = {}) {
    this.summary = new DetailedSummary(options.warmupCalls ?? 0);
    this.timeline = options.timeline ? new TimelineBuilder() : undefined;
    this.from = options.warmupNs ? Infinity : (options.fromNs ?? -Infinity);
    this.to = options.toNs ?? Infinity;
  }

  add(event: BusEvent): void {
    switch (event.type) {
      case 'task_begin':
        if (event.onDevice && this.from === Infinity) this.endWarmupAfter(event.time);
        this.waits.remember(event);
        return;
      case 'task_end':
        this.addHostSide(event);
        return;
      case 'task_timing':
        this.addResult(event);
        return;
      case 'edge':
        this.waits.addEdge(event);
        return;
      case 'counter':
        if (event.time < this.to) this.memory.add(event, this.selects(event.time));
        break;
      case 'diagnostic':
        this.diagnostics.add(event);
        break;
      case 'queue_create':
        this.timeline?.addQueue(event);
        break;
      case 'queue_destroy':
        if (event.time < this.to) this.memory.release(event.queueId, event.time, this.selects(event.time));
        break;
    }
    this.summary.add(event);
    this.cover('host', event.time, event.time);
  }

  /** `gaps` is the reader's account of what the files lack. Any gap makes the report incomplete. */
  report(gaps: readonly string[] = []): Report {
    const { summary, feeding, compiles, memory, wall } = this;
    const overview = summary.overview();
    const other = summary.otherWork();
    const ofKind = (...kinds: TaskKind[]) => other.filter((row) => kinds.includes(row.kind));
    const report: Report = {
      version: 1,
      ...overview,
      complete: overview.complete && gaps.length === 0,
      gaps: [...gaps],
      kernels: summary.kernelRows(),
      selection: this.selection(overview.tasks.total),
      unselectedTasks: this.outside.tasks + summary.skippedCalls,
      breakdown: wall.breakdown(overview),
      findings: [],
      regions: this.regions.rows(),
      transfers: ofKind('copy', 'fill'),
      waits: ofKind('wait').map((row) => this.waits.row(row)),
      compiles: ofKind('compile').map((row) => compiles.row(row)),
      other: other.filter((row) => !OWN_SECTION.includes(row.kind)),
      memory: memory.result(),
      frames: spreadOf(this.frames),
      latency: spreadOf(this.latency),
      diagnostics: this.diagnostics.rows(),
      ...(this.timeline && { timeline: this.timeline.result() }),
    };
    const deviceSpanNs = wall.device.last - wall.device.first;
    return { ...report, findings: findingsOf({ report, feeding, compiles, memory, deviceSpanNs }) };
  }

  private addHostSide(task: TaskEvent): void {
    const { kind, onDevice, beginTime, time } = task;
    const measured = task.submissionSeen || !onDevice;
    if (measured)
      this.cover(!onDevice && (kind === 'wait' || kind === 'compile') ? kind : 'host', beginTime, time);
    if (!this.selects(beginTime)) return;
    if (onDevice) {
      this.memory.submitted++;
      if (measured) this.timeline?.add(task, 'host', beginTime, time);
      return;
    }
    this.summary.add(task);
    if (kind === 'wait') this.waits.addWait(task);
    else if (kind === 'compile') this.compiles.add(task);
    else if (kind === 'region') this.regions.addRegion(task);
    else if (kind === 'frame') this.frames.add(Math.max(0, time - beginTime));
    const ownTrack = kind === 'wait' || kind === 'compile' || kind === 'region' || kind === 'frame';
    this.timeline?.add(task, ownTrack ? kind : 'host', beginTime, time);
  }

  private addResult(task: TaskTimingEvent): void {
    const { timing, beginTime } = task;
    const start = timing.status === 'available' ? timing.start : beginTime;
    if (timing.status === 'available') this.cover('device', start, timing.end);
    if (!this.selects(start)) {
      const { outside } = this;
      outside.tasks++;
      outside.first = Math.min(outside.first, start);
      outside.last = Math.max(outside.last, start);
      return;
    }
    if (timing.status === 'available') {
      this.feeding.add(task, timing);
      // The placement of device times is uncertain, so a start can seem to precede its submission.
      if (task.submissionSeen) this.latency.add(Math.max(0, timing.start - beginTime));
      this.timeline?.add(task, 'device', timing.start, timing.end);
    } else {
      this.timeline?.add(task, 'unknown', beginTime, beginTime);
    }
    this.summary.add(task);
    this.regions.addDeviceTask(task);
  }

  private selects(time: number): boolean {
    return time >= this.from && time < this.to;
  }

  private cover(part: Parameters<WallTime['add']>[0], start: number, end: number): void {
    this.wall.add(part, Math.max(start, this.from), Math.min(end, this.to));
  }

  private endWarmupAfter(firstSubmission: number): void {
    const { fromNs = -Infinity, warmupNs = 0 } = this.options;
    this.from = Math.max(fromNs, firstSubmission + warmupNs);
  }

  private selection(selectedTasks: number): string[] {
    const { from, to, outside } = this;
    const { warmupCalls } = this.options;
    const bounds = [
      ...(Number.isFinite(from) ? [`from ${formatDuration(from)}`] : []),
      ...(Number.isFinite(to) ? [`before ${formatDuration(to)}`] : []),
    ];
    return [
      ...(from === Infinity ? ['Everything counted as warm-up, because no device task was submitted.'] : []),
      ...(bounds.length ? [`Only tasks that start ${bounds.join(' and ')} are counted.`] : []),
      ...(outside.tasks && !selectedTasks
        ? [
            `No device task does: they start from ${formatDuration(outside.first)} to ${formatDuration(outside.last)}.`,
          ]
        : []),
      ...(warmupCalls ? [`Each kernel's row leaves out its first ${plural(warmupCalls, 'call')}.`] : []),
    ];
  }
}
