import { measured, type UnknownReason, unknown } from '@kernspan/core';
import type { DeviceClock } from './clock';
import type { Probe, QueryPage } from './probe';

/** What is known about a device when its timestamps are read. */
export interface Evidence {
  readonly clock: DeviceClock;
  /** Errors that the program has caused so far. */
  readonly errors: number;
  readonly floor: number | undefined;
  /** Dawn's null backend, whose buffers hold whatever was in memory. */
  readonly runsNothing: boolean;
}

const hex = (words: Uint32Array, at: number) =>
  [words[at + 1], words[at]].map((word) => (word as number).toString(16).padStart(8, '0')).join('');

/** Reads one probe's values into it, or says why they are no measurement. */
function inspect(
  probe: Probe,
  words: Uint32Array,
  { clock, errors }: Evidence,
  now: number,
): UnknownReason | undefined {
  const { lastRead, foreign } = probe.page as QueryPage;
  const startLow = words[probe.origin + probe.begin * 2] as number;
  const startHigh = words[probe.origin + probe.begin * 2 + 1] as number;
  const endLow = words[probe.origin + probe.end * 2] as number;
  const endHigh = words[probe.origin + probe.end * 2 + 1] as number;
  const unchanged =
    lastRead[probe.begin] === (startLow ^ startHigh) || lastRead[probe.end] === (endLow ^ endHigh);
  lastRead[probe.begin] = startLow ^ startHigh;
  lastRead[probe.end] = endLow ^ endHigh;

  // An invalid submit writes nothing, and leaves zeros or an earlier pass's values. The program's own queries
  // can be reused within one step of a rounded clock, so for those equal values are not proof.
  const zero = !(startLow | startHigh) || !(endLow | endHigh);
  const suspect = errors > probe.errorsBefore || (probe.inErrorScope && clock.uncertainty > 0);
  if (unchanged && (suspect || !(zero || foreign))) return 'invalid_submit';
  if (zero) return probe.ifZero;
  const duration = (endHigh - startHigh) * 2 ** 32 + (endLow - startLow);
  if (duration < 0) return 'not_strictly_ordered';
  // Far longer than the pass has existed: garbage, which would also throw off the clock.
  if (duration > now - probe.submitted + 1e9) return 'tainted_observation';
  probe.duration = duration;
  probe.ticks = clock.ticks(startLow, startHigh);
  clock.ticks(endLow, endHigh);
  return undefined;
}

/** Gives each probe its result from a mapped staging buffer. Only valid values calibrate the clock. */
export function decode(probes: readonly Probe[], words: Uint32Array, evidence: Evidence, now: number): void {
  let first = Infinity;
  let last = -first;
  let least = last;
  for (const probe of probes) {
    if (!probe.page) continue;
    const found = inspect(probe, words, evidence, now);
    const reason = evidence.runsNothing ? 'timestamps_unsupported' : found;
    if (!reason) {
      first = Math.min(first, probe.ticks);
      last = Math.max(last, probe.ticks + probe.duration);
      least = Math.max(least, probe.submitted - probe.ticks);
    } else if (reason === 'not_strictly_ordered' || reason === 'tainted_observation') {
      const [start, end] = [probe.begin, probe.end].map((query) => hex(words, probe.origin + query * 2));
      probe.settle(unknown(reason, { rawBits: { start: start as string, end: end as string } }));
    } else probe.settle(unknown(reason));
  }
  if (first > last) return;
  evidence.clock.calibrate(least, first, last, now);
  settleMeasured(probes, evidence);
}

function settleMeasured(probes: readonly Probe[], { clock, floor }: Evidence): void {
  const { offset, resolution, uncertainty } = clock;
  for (const probe of probes) {
    if (probe.duration < 0) continue;
    const start = Math.round(probe.ticks + offset);
    const end = start + probe.duration;
    probe.settle(measured({ start, end, clock: 'webgpu_timestamp', resolution, uncertainty, floor }));
  }
}
