import { type Bus, measured, originOn, type Timing, unknown } from '@kernspan/core';
import type { Metal, NativeCommand } from './addon';
import { CLOCK } from './timestamps';
import type { AvailableTimestamps } from './types';

/** The error of pairing two host clocks. */
const PAIRING_NS = 2_000;
/** A smaller change in the time slept is sampling noise, which must not make neighbouring commands overlap. */
const SHORTEST_SLEEP_NS = 1e6;
/** How far the GPU's idea of mach time may stray from the host's before we doubt that it is the same clock. */
const TOLERANCE_NS = 1e6;

/** Places mach times on the bus's clock. Metal's clock stops while the machine sleeps, and the bus's does not. */
export class Timeline {
  readonly resolution: number;
  private readonly origin: number;
  private slept = -Infinity;

  constructor(
    private readonly bus: Bus,
    metal: Metal,
  ) {
    this.origin = Number(originOn(bus, metal.continuousTime));
    this.resolution = Math.ceil(metal.tickNanoseconds);
  }

  fromContinuous(time: number): number {
    return Math.round(time - this.origin);
  }

  place(command: NativeCommand, { startSeconds, endSeconds }: AvailableTimestamps): Timing {
    const { beganAt, endedAt, sleptBefore, sleptAfter, rawBits } = command;
    const duration = (endSeconds - startSeconds) * 1e9;
    const slack = endedAt - beganAt - duration;
    if (slack < -TOLERANCE_NS)
      return unknown('tainted_observation', { checkedStatus: command.status, rawBits });

    if (Math.abs(sleptAfter - this.slept) > SHORTEST_SLEEP_NS) this.slept = sleptAfter;
    let awake = startSeconds * 1e9;
    let stray = Math.max(0, beganAt - awake, awake + duration - endedAt);
    if (stray > TOLERANCE_NS) {
      awake = endedAt - duration;
      stray = Math.abs(slack);
      this.warnOfMismatch();
    }
    const start = awake + this.slept - this.origin;
    // If the machine slept in between, the work may have run on either side of the sleep.
    const uncertainty = Math.ceil(PAIRING_NS + stray + Math.abs(this.slept - sleptBefore));
    const { resolution } = this;
    return measured({ start, end: start + duration, clock: CLOCK, resolution, uncertainty, rawBits });
  }

  private warnOfMismatch = () => {
    this.warnOfMismatch = () => {};
    this.bus.report({
      code: 'metal_clock_mismatch',
      message:
        "Metal's times do not lie between commit and completion. Durations are kept, and each command is placed just before its completion.",
    });
  };
}
