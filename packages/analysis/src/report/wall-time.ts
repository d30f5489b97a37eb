import { Coverage } from '../summary/coverage';
import type { Overview, TaskCounts } from '../summary/types';
import { filtersOf } from '../text/overview';
import type { Breakdown } from './types';

/** Enough for one process's results to arrive half a million tasks behind another's. */
const MAX_INTERVALS = 2 ** 20;

/** Device tasks that may have run for a time that is not known. */
export const untimedOf = ({ total, timed, unknown }: TaskCounts) =>
  total - timed - (unknown.empty_command ?? 0);

/** Splits wall time by three growing unions, whose differences cannot overlap. */
export class WallTime {
  readonly device = new Coverage();
  private readonly orCompiling = new Coverage();
  private readonly orWaiting = new Coverage();
  private sawCompile = false;
  private sawWait = false;
  private first = Infinity;
  private last = -Infinity;

  add(part: 'device' | 'compile' | 'wait' | 'host', start: number, end: number): void {
    if (part === 'compile') this.sawCompile = true;
    else if (part === 'wait') this.sawWait = true;
    if (end < start) return;
    if (start < this.first) this.first = start;
    if (end > this.last) this.last = end;
    if (part === 'host') return;
    this.orWaiting.add(start, end, MAX_INTERVALS);
    if (part === 'wait') return;
    this.orCompiling.add(start, end, MAX_INTERVALS);
    if (part === 'device') this.device.add(start, end, MAX_INTERVALS);
  }

  breakdown({ tasks, queues }: Overview): Breakdown {
    const mayHaveWorked = untimedOf(tasks) > 0 || filtersOf(queues) !== '';
    const wallNs = Math.max(0, this.last - this.first);
    const busy = this.device.total();
    const orCompiling = Math.max(busy, this.orCompiling.total());
    const orWaiting = Math.max(orCompiling, this.orWaiting.total());
    return {
      startNs: Number.isFinite(this.first) ? this.first : 0,
      wallNs,
      deviceBusyNs: mayHaveWorked && !tasks.timed ? null : busy,
      compilingNs: this.sawCompile ? orCompiling - busy : null,
      waitingNs: this.sawWait ? orWaiting - orCompiling : null,
      hostOnlyNs: wallNs - orWaiting,
      approximate: this.device.approximate || this.orCompiling.approximate || this.orWaiting.approximate,
    };
  }
}
