import type { Timeline, TimelineLane } from '@kernspan/analysis';

export const ROW_HEIGHT = 22;
const MAX_ROWS_PER_LANE = 4;

export interface Slice {
  readonly start: number;
  readonly end: number;
  readonly name: number;
  count: number;
  readonly sum: number;
}

/** A line of the timeline: a queue's heading, or slices sorted by start. */
export interface Row {
  readonly label: string;
  /** Undefined for a heading. */
  readonly track: TimelineLane['track'] | undefined;
  readonly slices: Slice[];
  /** Whether the row above belongs to the same lane. */
  readonly continues: boolean;
}

/** Slices that overlap go to further rows, so that none hides another. */
function rowsOf(lane: TimelineLane): Row[] {
  const rows: Row[] = [];
  for (const [index, start] of lane.startNs.entries()) {
    const count = lane.count[index] ?? 1;
    const end = start + (lane.track === 'unknown' ? 0 : (lane.durationNs[index] ?? 0));
    const above = rows[0]?.slices.at(-1);
    // The tasks of one submission share its interval, and the host spent that time once.
    if (lane.track === 'host' && above?.start === start && above.end === end) {
      above.count += count;
      continue;
    }
    let row =
      rows.find(({ slices }) => (slices.at(-1)?.end ?? start) <= start) ?? rows[MAX_ROWS_PER_LANE - 1];
    if (!row) {
      row = { label: lane.label, track: lane.track, slices: [], continues: rows.length > 0 };
      rows.push(row);
    }
    row.slices.push({ start, end, count, name: lane.name[index] ?? 0, sum: lane.sumNs[index] ?? 0 });
  }
  return rows;
}

export function layOut({ lanes }: Timeline): Row[] {
  return lanes.flatMap((lane, index) => {
    const heading: Row = { label: lane.label, track: undefined, slices: [], continues: false };
    const before = lanes[index - 1];
    const sameQueue = before?.label === lane.label && before.track !== lane.track;
    return [...(sameQueue ? [] : [heading]), ...rowsOf(lane)];
  });
}

export function nearestSlice({ slices }: Row, time: number): { slice: Slice | undefined; distance: number } {
  let slice: Slice | undefined;
  let distance = Infinity;
  for (const candidate of slices) {
    const gap = Math.max(0, candidate.start - time, time - candidate.end);
    if (gap <= distance) [slice, distance] = [candidate, gap];
    else if (candidate.start > time) break;
  }
  return { slice, distance };
}
