const REMEMBERED_INTERVALS = 16;

/** The time that one queue was busy, with overlaps counted once, in fixed memory. */
export class BusyTime {
  /** The latest stretches of work, apart and in order, as start, end, start, end. */
  private readonly edges: number[] = [];
  /** What lies before this is forgotten, and so cannot be added to. */
  private horizon = Number.NEGATIVE_INFINITY;

  /** Returns how much of the interval was not yet counted. */
  add(from: number, end: number): number {
    const { edges } = this;
    const start = Math.max(from, this.horizon);
    if (!(end > start)) return 0;
    if (edges.length >= 4 * REMEMBERED_INTERVALS) {
      this.horizon = edges.splice(0, 2 * REMEMBERED_INTERVALS).pop() as number;
      return this.add(start, end);
    }
    let first = edges.length;
    while (first > 0 && (edges[first - 1] as number) >= start) first -= 2;
    if (first === edges.length) {
      edges.push(start, end);
      return end - start;
    }
    let last = first;
    let counted = 0;
    for (; last < edges.length && (edges[last] as number) <= end; last += 2)
      counted += (edges[last + 1] as number) - (edges[last] as number);
    const mergedStart = last > first ? Math.min(start, edges[first] as number) : start;
    const mergedEnd = last > first ? Math.max(end, edges[last - 1] as number) : end;
    edges.splice(first, last - first, mergedStart, mergedEnd);
    return mergedEnd - mergedStart - counted;
  }
}
