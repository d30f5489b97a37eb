/// <reference path="./jstat.d.ts" />
// jStat, because it is one file: @stdlib's t quantile alone installs over 200 packages.
import jStat from 'jstat';
import type { KernelRow } from '../report/types';
import type { KernelChange } from './types';

export const MIN_CALLS = 4;
/** What one trace cannot show: the least by which a kernel's mean is taken to vary from run to run. */
export const ASSUMED_RUN_NOISE = 0.01;
/** Capped means come from buckets, and are no finer than this. */
const LEAST_RUN_NOISE = 0.0025;
/** The most degrees of freedom that a kernel may borrow from the others. */
const BORROWED = 4;

/** One run's mean for one kernel. Variances are relative, which is to say of the logarithm. */
interface Sample {
  readonly calls: number;
  readonly meanNs: number;
  readonly variance: number;
  readonly roundingVariance: number;
}

export interface Estimate {
  readonly beforeNs: number;
  readonly afterNs: number;
  /** The variance of log(after / before) is `weight` times this. */
  readonly variance: number;
  readonly weight: number;
  readonly freedom: number;
  readonly betweenRuns: boolean;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]) => sum(values) / values.length;

function sampleOf(row: KernelRow, statistic: KernelChange['statistic']): Sample {
  const { steady } = row;
  const step = row.resolutionNs ?? 0;
  const calls = steady?.count ?? 1;
  const moments = statistic === 'mean' ? steady : steady?.capped;
  // Readings of zero say only that all the calls together took about a step or less.
  const meanNs = Math.max(moments?.meanNs ?? (row.firstNs as number), Math.max(step, 1) / calls);
  const rounding = step * Math.min(step / 6, meanNs);
  // A capped spread understates the error of a capped mean by the part that was capped (Tukey and McLaughlin).
  const spread = ((moments?.stdDevNs ?? 0) / (statistic === 'mean' ? 1 : 0.95)) ** 2;
  const scale = calls * meanNs ** 2;
  return { calls, meanNs, variance: Math.max(spread, rounding) / scale, roundingVariance: rounding / scale };
}

/** Welch's test on the calls of one run a side. */
function withinTraces(before: Sample, after: Sample): Estimate | undefined {
  if (Math.min(before.calls, after.calls) < MIN_CALLS) return undefined;
  const variance = before.variance + after.variance + 2 * ASSUMED_RUN_NOISE ** 2;
  const freedom = variance ** 2 / sum([before, after].map((side) => side.variance ** 2 / (side.calls - 1)));
  return { beforeNs: before.meanNs, afterNs: after.meanNs, variance, weight: 1, freedom, betweenRuns: false };
}

/** Student's test on the runs' means, each run being one sample. */
function betweenRuns(before: Sample[], after: Sample[]): Estimate {
  const [beforeLogs = [], afterLogs = []] = [before, after].map((side) =>
    side.map(({ meanNs }) => Math.log(meanNs)),
  );
  const squares = (logs: number[]) => sum(logs.map((log) => (log - mean(logs)) ** 2));
  const freedom = before.length + after.length - 2;
  const rounding = mean([...before, ...after].map((sample) => sample.roundingVariance));
  return {
    beforeNs: Math.exp(mean(beforeLogs)),
    afterNs: Math.exp(mean(afterLogs)),
    variance: Math.max((squares(beforeLogs) + squares(afterLogs)) / freedom, rounding, LEAST_RUN_NOISE ** 2),
    weight: 1 / before.length + 1 / after.length,
    freedom,
    betweenRuns: true,
  };
}

/** Takes one kernel's row from each run. Undefined when there are too few samples. */
export function estimate(
  before: KernelRow[],
  after: KernelRow[],
  statistic: KernelChange['statistic'],
): Estimate | undefined {
  // A kernel that runs once in each run has only its first use, which is never set against a steady state.
  const repeated = [...before, ...after].some((row) => row.steady);
  const [earlier = [], later = []] = [before, after].map((rows) =>
    rows.filter((row) => (repeated ? row.steady : row.timed)).map((row) => sampleOf(row, statistic)),
  );
  if (!earlier[0] || !later[0]) return undefined;
  return earlier.length + later.length > 2 ? betweenRuns(earlier, later) : withinTraces(earlier[0], later[0]);
}

/**
 * A few runs say little about one kernel's noise, but the other kernels were in the same runs. A kernel that seems
 * quieter than they are is pulled towards them; a noisier one keeps its own variance.
 */
export function shareNoise(estimates: (Estimate | undefined)[]): (Estimate | undefined)[] {
  const variances = estimates.flatMap((one) => (one?.betweenRuns ? one.variance : [])).sort((a, b) => a - b);
  const typical = variances[variances.length >> 1] ?? 0;
  return estimates.map((own) => {
    if (!own?.betweenRuns) return own;
    const borrowed = Math.min(BORROWED, own.freedom, variances.length - 1);
    const freedom = own.freedom + borrowed;
    const variance = Math.max(own.variance, (own.freedom * own.variance + borrowed * typical) / freedom);
    return { ...own, variance, freedom };
  });
}

/** The change in percent, with an interval that has the probability `tail` beyond each end. */
export function intervalOf({ beforeNs, afterNs, variance, weight, freedom }: Estimate, tail: number) {
  const change = Math.log(afterNs / beforeNs);
  const margin = -jStat.studentt.inv(tail, Math.min(freedom, 1000)) * Math.sqrt(variance * weight);
  const percent = (log: number) => 100 * Math.expm1(Math.min(log, 100));
  return {
    margin,
    clear: Math.abs(change) > margin,
    figures: {
      beforeNs,
      afterNs,
      changePercent: percent(change),
      lowPercent: percent(change - margin),
      highPercent: percent(change + margin),
    },
  };
}
