/** Two for each stretch of work. When they run out, the older half is forgotten. */
const MAX_EDGES = 32;

/** The time that one queue was busy, with overlaps counted once, in bounded memory. */
export class BusyTime {
  /** The latest stretches of work, apart and in order, as start, end, start, end. */
  private edges = [NaN, NaN, NaN, NaN];
  private size = 0;
  /** What lies before this is forgotten, and so cannot be added to. */
  private horizon = -Infinity;

  /** Returns how much of the interval was not yet counted. */
  add(from: number, end: number): number {
    if (this.size === MAX_EDGES) this.forgetOlderHalf();
    // Grown on need, for 10,000 queues that are hardly used, and only once, since outgrown arrays swell V8's nursery.
    else if (this.size === this.edges.length)
      this.edges = this.edges.concat(Array<number>(MAX_EDGES - this.size).fill(NaN));
    const start = Math.max(from, this.horizon);
    if (!(end > start)) return 0;
    // The stretches from `first` up to `last` touch the new one, and are merged with it.
    let first = this.size;
    while (first > 0 && this.edge(first - 1) >= start) first -= 2;
    let last = first;
    let counted = 0;
    for (; last < this.size && this.edge(last) <= end; last += 2)
      counted += this.edge(last + 1) - this.edge(last);
    const mergedStart = last > first ? Math.min(start, this.edge(first)) : start;
    const mergedEnd = last > first ? Math.max(end, this.edge(last - 1)) : end;
    if (last < this.size) this.edges.copyWithin(first + 2, last, this.size);
    this.edges[first] = mergedStart;
    this.edges[first + 1] = mergedEnd;
    this.size += 2 - (last - first);
    return mergedEnd - mergedStart - counted;
  }

  private edge(index: number): number {
    return this.edges[index] as number;
  }

  private forgetOlderHalf(): void {
    this.size /= 2;
    this.horizon = this.edge(this.size - 1);
    for (let index = 0; index < this.size; index++) this.edges[index] = this.edge(this.size + index);
  }
}
