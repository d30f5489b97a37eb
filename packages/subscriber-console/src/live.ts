import { fit, formatDuration } from '@kernspan/analysis/summary';
import { type BusEvent, printable } from '@kernspan/core';

function describe(event: BusEvent): string {
  switch (event.type) {
    case 'task_begin':
    case 'task_end':
      return `#${event.taskId} ${event.kind} ${event.name}`;
    case 'task_timing': {
      const { timing } = event;
      const result =
        timing.status === 'available'
          ? formatDuration(timing.end - timing.start, timing.resolution)
          : `unknown (${timing.reason})`;
      return `#${event.taskId} ${event.kind} ${event.name}: ${result}`;
    }
    case 'edge':
      return `#${event.toTaskId} waits for #${event.fromTaskId}`;
    case 'counter':
      return `${event.name} = ${event.value}`;
    case 'diagnostic':
      return `${event.code}: ${event.message}`;
    default:
      return `${event.backend} ${event.name} ${event.device ?? ''}`.trimEnd();
  }
}

/** One line: milliseconds since the origin, the queue, the type and what happened. */
export function liveLine(event: BusEvent, width = Infinity): string {
  const time =
    event.type !== 'task_timing'
      ? event.time
      : 'start' in event.timing
        ? event.timing.start
        : event.beginTime;
  const line = `${(time / 1e6).toFixed(3).padStart(9)} ms q${event.queueId ?? '-'} ${event.type.padEnd(13)} ${describe(event)}`;
  return `${fit(printable(line), width)}\n`;
}
