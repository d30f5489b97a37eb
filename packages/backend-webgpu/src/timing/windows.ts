import {
  type AvailableTiming,
  measured,
  type OpenWindow,
  type Timing,
  type UnknownTiming,
  unknown,
  type WindowSource,
} from '@kernspan/core';
import type { Listener } from './probe';
import type { PassTimer } from './timer';

/** Profiling windows on one device. A window spans the passes that are submitted while it is open. */
export class Windows implements WindowSource {
  readonly nesting = true;
  /** One for each open window. Replaced and never changed, so that probes can keep it. */
  listeners: readonly Listener[] | undefined = undefined;
  /** Running counts of the device's work: passes, and the copies and fills that WebGPU cannot time. */
  passes = 0;
  transfers = 0;

  constructor(private readonly timer: PassTimer) {}

  open(): OpenWindow {
    const { passes, transfers } = this;
    let first: AvailableTiming | undefined;
    let failure: UnknownTiming | undefined;
    // In the device's ticks, because the offset to the host's clock can move between batches.
    let start = Infinity;
    let end = -start;
    let heard = 0;
    let check = () => {};
    const listener: Listener = (timing, ticks) => {
      heard++;
      if (timing.status === 'available') {
        if (ticks < start) [first, start] = [timing, ticks];
        end = Math.max(end, ticks + timing.end - timing.start);
      } else if (timing.reason !== 'empty_command') failure ??= timing;
      check();
    };
    const discard = () => {
      const others = this.listeners?.filter((other) => other !== listener);
      this.listeners = others?.length ? others : undefined;
    };
    const close = () => {
      discard();
      const expected = this.passes - passes;
      const nothing = unknown(this.transfers > transfers ? 'timestamps_unsupported' : 'empty_command');
      // Not at once: a readback between two inner windows would lengthen the outer one.
      if (heard < expected) queueMicrotask(() => this.timer.read());
      return new Promise<Timing>((resolve) => {
        check = () => {
          if (heard < expected) return;
          resolve(failure ?? (first ? measured({ ...first, end: first.start + end - start }) : nothing));
        };
        check();
      });
    };
    this.listeners = [...(this.listeners ?? []), listener];
    return { close, discard };
  }
}
