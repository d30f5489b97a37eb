import type { Distribution } from '../summary/distribution';
import type { Histogram, Spread } from './types';

const MAX_BINS = 24;

function edgesOf({ min, max, count }: Distribution, step: number): number[] {
  const upTo = (bins: number, edge: (index: number) => number) => [
    ...new Set(Array.from({ length: bins + 1 }, (_, index) => Math.round(edge(index)))),
  ];
  const bins = Math.min(MAX_BINS, Math.ceil(2 * Math.sqrt(count)));
  // Bins finer than the clock, or than the distribution's own buckets, would show gaps that are not there.
  const finest = Math.max(step, max / 128, 1);
  const range = max - min;
  if (range < bins * finest) return upTo(Math.floor(range / finest) + 1, (index) => min + index * finest);
  if (max < 10 * min) return upTo(bins, (index) => min + (range * index) / bins);
  const low = Math.max(min, step, 1);
  return upTo(bins, (index) => (index ? low * (max / low) ** (index / bins) : min));
}

export function histogramOf(times: Distribution, step = 0): Histogram {
  const edgesNs = edgesOf(times, step);
  const counts = edgesNs.slice(1).map(() => 0);
  let bin = 0;
  times.forEach((value, count) => {
    // A value stands for its bucket, and may lie just below the reading of a rounded clock.
    const reading = step > value / 64 ? value + step / 2 : value;
    while (bin < counts.length - 1 && reading >= (edgesNs[bin + 1] as number)) bin++;
    (counts[bin] as number) += count;
  });
  return { edgesNs, counts };
}

export function spreadOf(times: Distribution): Spread | null {
  if (!times.count) return null;
  return {
    count: times.count,
    meanNs: times.sum / times.count,
    p50Ns: times.percentile(50),
    p95Ns: times.percentile(95),
    p99Ns: times.percentile(99),
    maxNs: times.max,
    histogram: histogramOf(times),
  };
}
