import { measured, type Timing, unknown } from '@kernspan/core';
import type { Native } from './addon';

/** In the order of `Reason` in native/engine/span.h. */
const REASONS = [
  undefined,
  'driver_error',
  'graph_capture',
  'timer_unavailable',
  'process_exited',
  'empty_command',
  'non_finite',
  'not_strictly_ordered',
  'tainted_observation',
] as const;

/** The steps are those that each vendor's header quotes. */
const CLOCKS = {
  hip: { clock: 'hip_event', resolution: 1000 },
  cuda: { clock: 'cuda_event', resolution: 500 },
} as const;

const FIELDS = 7;

/** Decodes what native/addon/mailbox.h posted. `milliseconds` is the driver's own float. */
export function forEachReading(
  numbers: Float64Array,
  api: Native['api'],
  visit: (ticket: number, timing: Timing, milliseconds: number) => void,
): void {
  const { clock, resolution } = CLOCKS[api];
  for (let at = 0; at < numbers.length; at += FIELDS) {
    const reason = REASONS[numbers[at + 1] as number];
    const checkedStatus = numbers[at + 2] as number;
    const start = numbers[at + 4] as number;
    const end = numbers[at + 5] as number;
    const timing = reason
      ? unknown(reason, checkedStatus ? { checkedStatus } : undefined)
      : measured({ start, end, clock, resolution, uncertainty: numbers[at + 6] as number });
    visit(numbers[at] as number, timing, numbers[at + 3] as number);
  }
}
