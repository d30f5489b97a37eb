import type { Message } from '../encoding/model';

/** 1, 2, 5, 10 and so on, from a microsecond to 50 seconds, in nanoseconds. */
const BOUNDS = [1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10].flatMap((decade) => [
  decade,
  2 * decade,
  5 * decade,
]);

export const seconds = (nanoseconds: number): number => nanoseconds / 1e9;

export class Histogram {
  private readonly counts = new Float64Array(BOUNDS.length + 1);
  private sum = 0;
  private min = Infinity;
  private max = 0;

  add(nanoseconds: number): void {
    let bucket = 0;
    while (bucket < BOUNDS.length && nanoseconds > (BOUNDS[bucket] as number)) bucket++;
    (this.counts[bucket] as number)++;
    this.sum += nanoseconds;
    if (nanoseconds < this.min) this.min = nanoseconds;
    if (nanoseconds > this.max) this.max = nanoseconds;
  }

  fields(): Message {
    return {
      count: String(this.counts.reduce((total, count) => total + count)),
      sum: seconds(this.sum),
      min: seconds(this.min),
      max: seconds(this.max),
      bucketCounts: Array.from(this.counts, String),
      explicitBounds: BOUNDS.map(seconds),
    };
  }
}
