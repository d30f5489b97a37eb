import type { AvailableTiming, Site, TaskTimingEvent } from '@kernspan/core';
import { entryOf } from './bounded';

const MAX_NAMES = 4096;
const MAX_QUEUES = 16_384;

export interface Idle {
  readonly name: string;
  readonly site: Site | undefined;
  totalNs: number;
}

/** How the host fed the device: its submissions, and the gaps between tasks. */
export class Feeding {
  submissions = 0;
  /** Whether any was only inferred from a task's execution. */
  inferred = false;
  private firstUseGaps = 0;
  private longestGap = 0;
  private lastEnd = NaN;
  private readonly lastSubmitted = new Map<number, number>();
  private readonly idleBefore = new Map<string, Idle>();

  add(task: TaskTimingEvent, { start, end }: AvailableTiming): void {
    if (!task.submissionSeen) {
      this.inferred = true;
      this.submissions++;
    } else if (this.lastSubmitted.get(task.queueId) !== task.beginTime) {
      if (this.lastSubmitted.size >= MAX_QUEUES) this.lastSubmitted.clear();
      this.lastSubmitted.set(task.queueId, task.beginTime);
      this.submissions++;
    }
    const gap = start > this.lastEnd ? start - this.lastEnd : 0;
    if (!(end < this.lastEnd)) this.lastEnd = end;
    const idle = this.idleBefore.get(task.name);
    if (idle) {
      idle.totalNs += gap;
      if (gap > this.longestGap) this.longestGap = gap;
    } else {
      entryOf(this.idleBefore, task.name, MAX_NAMES, () => ({
        name: task.name,
        site: task.site,
        totalNs: 0,
      }));
      this.firstUseGaps += gap;
    }
  }

  /** Idle time that is set-up and no pattern: before each task's first use, and the one longest pause. */
  get setUpNs(): number {
    return this.firstUseGaps + this.longestGap;
  }

  /** The task that the device waited for longest. */
  mostAwaited(): Idle | undefined {
    return [...this.idleBefore.values()].sort((a, b) => b.totalNs - a.totalNs)[0];
  }
}
