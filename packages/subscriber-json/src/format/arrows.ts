import type { ByteWriter } from './bytes';
import type { Track } from './lanes';

/** How many recent tasks an arrow can reach. An edge from an older one is recorded, but not drawn. */
const RECENT_TASKS = 16_384;
const MAX_WAITING_EDGES = 1024;
const FIELDS = 6;

type Place = [task: number, pid: number, tid: number, start: number, end: number, final: number];

/** Draws arrows between slices that are already written, as pairs of flow events. */
export class Arrows {
  private readonly places = new Float64Array(RECENT_TASKS * FIELDS);
  private edges: [from: number, to: number][] = [];
  private count = 0;

  constructor(private readonly out: ByteWriter) {}

  /** Notes the slice that `track` placed last. It is `final` unless a device slice may follow. */
  note(taskId: number, pid: number, track: Track, final: boolean): void {
    const { places } = this;
    const at = (taskId & (RECENT_TASKS - 1)) * FIELDS;
    if ((places[at] as number) > taskId) return;
    places[at] = taskId;
    places[at + 1] = pid;
    places[at + 2] = track.lane.tid;
    places[at + 3] = track.start;
    places[at + 4] = track.end;
    places[at + 5] = final ? 1 : 0;
  }

  find(taskId: number): Place | undefined {
    const at = (taskId & (RECENT_TASKS - 1)) * FIELDS;
    return this.places[at] === taskId ? ([...this.places.subarray(at, at + FIELDS)] as Place) : undefined;
  }

  startOf(taskId: number, otherwise: number): number {
    const at = (taskId & (RECENT_TASKS - 1)) * FIELDS;
    return this.places[at] === taskId ? (this.places[at + 3] as number) : otherwise;
  }

  addEdge(from: number, to: number): void {
    if (this.edges.push([from, to]) > MAX_WAITING_EDGES) this.drawEdges(true);
  }

  /** Draws the edges whose two tasks have their last slices; with `all`, the others as well as it can. */
  drawEdges(all: boolean): void {
    this.edges = this.edges.filter(([fromId, toId]) => {
      const from = this.find(fromId);
      const to = this.find(toId);
      if (!all && !(from?.[5] && to?.[5])) return true;
      this.draw('waits on', from, to);
      return false;
    });
  }

  /** Viewers refuse an arrow that points back in time, so its head moves along the slice if it must. */
  draw(name: string, from: Place | undefined, to: Place | undefined): void {
    if (!from || !to || (from[3] > to[3] && from[3] >= to[4])) return;
    const end = (phase: string, [, pid, tid]: Place, time: number) => {
      this.out.text(
        `{"ph":${phase},"pid":${pid},"tid":${tid},"name":"${name}","cat":"arrow","id":${this.count},"ts":`,
      );
      this.out.microseconds(time);
      this.out.text('},\n');
    };
    this.count++;
    end('"s"', from, from[3]);
    end('"f","bp":"e"', to, Math.max(from[3], to[3]));
  }

  /** Forgets every slice, so that no arrow leads into another segment. */
  forget(): void {
    this.places.fill(0);
  }
}
