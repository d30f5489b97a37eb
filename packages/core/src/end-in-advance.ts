import type { TaskOptions } from './api';
import { now } from './clock';
import type { TaskEvent, TaskKind } from './events';
import type { LiveQueue } from './queue';
import type { LiveTask } from './task';

/** A task's `task_end`, made at its begin so that its fields are stored only once. Nobody sees it before `end`. */
export type EndInAdvance = { -readonly [Field in keyof TaskEvent]: TaskEvent<'task_end'>[Field] };

function fill(
  this: EndInAdvance,
  { bus, id }: LiveQueue,
  name: string,
  kind: TaskKind,
  options: TaskOptions,
) {
  const parent = (options.parent === undefined ? bus.currentRegion() : options.parent) as LiveTask | null;
  const entry = options.site && bus.sites.find(options.site);
  let { traceContext } = options;
  if (traceContext === undefined && options.onDevice) traceContext = bus.currentTraceContext();
  this.type = 'task_end';
  this.queueId = id;
  this.taskId = bus.nextTaskId++;
  this.name = name;
  this.kind = kind;
  this.onDevice = options.onDevice === true;
  this.submissionSeen = options.submissionSeen !== false;
  this.parentId = parent?.id || undefined;
  this.regions = parent?.childRegions;
  this.site = entry?.site;
  this.instance = entry && ++entry.visits;
  this.traceContext = traceContext ?? undefined;
  this.attributes = options.attributes;
  this.beginTime = options.time ?? now();
  this.time = this.beginTime;
}
fill.prototype = Object.prototype;

/**
 * A constructor of plain objects. Not a literal: once V8 has seen pending tasks outlive a collection, it makes all of
 * a literal's objects in the old heap, which cost 90 MB.
 */
export const EndInAdvance = fill as unknown as new (...given: Parameters<typeof fill>) => EndInAdvance;
