import { Coverage } from '../summary/coverage';
import type { Breakdown } from './types';

/** Enough for one process's results to arrive half a million tasks behind another's. */
const MAX_INTERVALS = 2 ** 20;

/** Splits wall time by three growing unions, whose differences cannot overlap. */
export class WallTime {
  readonly device = new Coverage();
  private readonly orCompiling = new Coverage();
  private readonly orWaiting = new Coverage();
  private first = Infinity;
  private last = -Infinity;

  add(part: 'device' | 'compile' | 'wait' | 'host', start: number, end: number): void {
    if (end < start) return;
    if (start < this.first) this.first = start;
    if (end > this.last) this.last = end;
    if (part === 'host') return;
    this.orWaiting.add(start, end, MAX_INTERVALS);
    if (part === 'wait') return;
    this.orCompiling.add(start, end, MAX_INTERVALS);
    if (part === 'device') this.device.add(start, end, MAX_INTERVALS);
  }

  breakdown(): Breakdown {
    const wallNs = Math.max(0, this.last - this.first);
    const busy = this.device.total();
    const orCompiling = Math.max(busy, this.orCompiling.total());
    const orWaiting = Math.max(orCompiling, this.orWaiting.total());
    return {
      startNs: Number.isFinite(this.first) ? this.first : 0,
      wallNs,
      deviceBusyNs: busy,
      compilingNs: orCompiling - busy,
      waitingNs: orWaiting - orCompiling,
      hostOnlyNs: wallNs - orWaiting,
      approximate: this.device.approximate || this.orCompiling.approximate || this.orWaiting.approximate,
    };
  }
}
