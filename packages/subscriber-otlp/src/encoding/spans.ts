// What a span says. This is the plain encoder: JSON uses it as it is, and the tuned one must match it byte for byte.
import type { QueueEvent, TaskTimingEvent, UnknownReason } from '@kernspan/core';
import { hexWord } from '../ids';
import type { OwnTrace, Parent } from '../parents';
import { cleanText, epoch, keyValues, type Message, whole } from './model';

export const DURATION = 'kernspan.duration_ns';
export const UNCERTAINTY = 'kernspan.timing.uncertainty_ns';
export const QUEUE_LATENCY = 'kernspan.queue_latency_ns';

const INTERNAL = 1;
const STATUS_ERROR = 2;
/** With Kernspan's own, this stays within the 128 attributes that OpenTelemetry allows a span. */
const MAX_TASK_ATTRIBUTES = 100;

/** The work itself failed. Other unknown times must not count towards a service's error rate. */
const FAULTS: readonly UnknownReason[] = [
  'not_healthy_completed',
  'invalid_submit',
  'device_lost',
  'driver_error',
];

/** Never below zero: a start that seems to precede its submission lies within the clocks' uncertainty. */
export const nanoseconds = (value: number): number => Math.max(0, whole(value));

export function parentFields({ traceId, spanId, traceFlags, traceState }: Parent): Message {
  return { traceId, parentSpanId: spanId, traceState, flags: traceFlags & 0xff };
}

/** Where a queue's work runs. What is read here must be compared in `samePlace`. */
export function placeAttributes(queue: QueueEvent | undefined): Message[] {
  return keyValues({
    'kernspan.backend': queue?.backend,
    'kernspan.device': queue?.device,
    'process.pid': queue?.thread.pid,
    'thread.id': queue?.thread.threadId,
  });
}

export const queueAttributes = (queue: QueueEvent | undefined): Message[] =>
  keyValues({ 'kernspan.queue.id': queue?.queueId, 'kernspan.queue.name': queue?.name });

export const nameField = ({ name }: TaskTimingEvent): Message => ({ name: cleanText(name) || '(unnamed)' });

/** The other fields that one kernel's launches usually share. What is read here must be compared in `sameShape`. */
export function shapeFields({ kind, timing, site, regions, attributes }: TaskTimingEvent) {
  const own = keyValues(attributes, 'kernspan.task.');
  const failed = timing.status === 'unknown' && FAULTS.includes(timing.reason);
  const method =
    timing.status === 'available'
      ? {
          clock: timing.clock,
          resolution_ns: timing.resolution,
          below_resolution: timing.belowResolution || undefined,
        }
      : { reason: timing.reason, checked_status: timing.checkedStatus };
  return {
    kind: INTERNAL,
    status: failed ? { message: timing.reason, code: STATUS_ERROR } : undefined,
    droppedAttributesCount: own.splice(MAX_TASK_ATTRIBUTES).length || undefined,
    attributes: [
      ...keyValues({ status: timing.status, ...method }, 'kernspan.timing.'),
      ...keyValues({
        'kernspan.kind': kind,
        'kernspan.regions': regions,
        'code.file.path': site?.file,
        'code.function.name': site?.function,
        'code.line.number': site?.line,
      }),
      ...own,
    ],
  };
}

export function taskSpan(
  origin: bigint,
  task: TaskTimingEvent,
  queue: QueueEvent | undefined,
  parent: Parent,
  idWords: readonly [number, number],
): Message {
  const timed = task.timing.status === 'available' ? task.timing : undefined;
  const shape = shapeFields(task);
  const measurements = timed && {
    [DURATION]: nanoseconds(timed.end - timed.start),
    [UNCERTAINTY]: nanoseconds(timed.uncertainty),
    [QUEUE_LATENCY]: task.submissionSeen ? nanoseconds(timed.start - task.beginTime) : undefined,
  };
  return {
    ...parentFields(parent),
    spanId: idWords.map(hexWord).join(''),
    // OTLP has no span without times, so an unknown one is a point at its submission, and has no duration attribute.
    startTimeUnixNano: epoch(origin, timed?.start ?? task.beginTime),
    endTimeUnixNano: epoch(origin, timed?.end ?? task.beginTime),
    ...nameField(task),
    ...shape,
    attributes: [
      ...shape.attributes,
      ...placeAttributes(queue),
      ...queueAttributes(queue),
      ...keyValues(measurements),
    ],
  };
}

export function rootSpan(origin: bigint, trace: OwnTrace): Message {
  return {
    traceId: trace.traceId,
    spanId: trace.spanId,
    flags: trace.traceFlags,
    name: 'GPU work',
    kind: INTERNAL,
    startTimeUnixNano: epoch(origin, trace.start),
    endTimeUnixNano: epoch(origin, trace.end),
    attributes: keyValues({ 'kernspan.tasks': trace.tasks }),
  };
}
