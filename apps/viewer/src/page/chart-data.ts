import type { Memory, Report, Timeline } from '@kernspan/analysis';
import { printable } from '@kernspan/core';

/** The kernels with the most time have a colour each, the same in the table and on the timeline. */
export const KERNEL_COLOURS = 8;

/** What the page's script draws from. */
export interface ChartData {
  readonly startNs: number;
  readonly endNs: number;
  /** The coarsest device clock's step. */
  readonly resolutionNs: number;
  /** For each of the timeline's names, its colour's number, or -1. */
  readonly colours: readonly number[];
  readonly timeline: Timeline | undefined;
  readonly memory: Memory['curve'] | undefined;
}

export function chartData({ breakdown, kernels, queues, timeline, memory }: Report): ChartData {
  const coloured = kernels.slice(0, KERNEL_COLOURS);
  return {
    startNs: breakdown.startNs,
    endNs: breakdown.startNs + breakdown.wallNs,
    resolutionNs: queues.reduce((most, queue) => Math.max(most, queue.resolutionNs ?? 0), 0),
    // The timeline cuts long names short.
    colours: (timeline?.names ?? []).map((name) =>
      coloured.findIndex((row) => row.name.slice(0, 200) === name),
    ),
    timeline: timeline && {
      ...timeline,
      names: timeline.names.map(printable),
      lanes: timeline.lanes.map((lane) => ({ ...lane, label: printable(lane.label) })),
    },
    memory: memory?.curve,
  };
}
