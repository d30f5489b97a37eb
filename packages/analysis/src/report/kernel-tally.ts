import type { TaskFields, TaskTimingEvent } from '@kernspan/core';
import { Tally } from '../summary/tally';

/** How many of each kernel's first calls to leave out, and how many were left out in all. */
export interface Warmup {
  readonly calls: number;
  skipped: number;
}

/** A kernel's tally with what only a report shows. A traced program, and a page's bundle, do without it. */
export class KernelTally extends Tally {
  firstDuration = 0;
  latencySum = 0;
  latencyCount = 0;
  private firstStart = Infinity;
  private skipped = 0;

  constructor(
    task: TaskFields,
    merged: boolean,
    private readonly warmup: Warmup,
  ) {
    super(task, merged);
  }

  override addResult(event: TaskTimingEvent): void {
    // A task that goes straight to the merged row is its name's first.
    if ((this.merged ? 0 : this.skipped) < this.warmup.calls) {
      this.skipped++;
      this.warmup.skipped++;
      return;
    }
    super.addResult(event);
    if (this.merged || event.timing.status !== 'available') return;
    const { start, end } = event.timing;
    if (start < this.firstStart) {
      this.firstStart = start;
      this.firstDuration = end - start;
    }
    if (!event.submissionSeen) return;
    this.latencySum += Math.max(0, start - event.beginTime);
    this.latencyCount++;
  }
}
