import type { EdgeEvent, TaskEvent } from '@kernspan/core';
import type { TaskRow } from '../summary/types';
import { entryOf } from './bounded';
import type { WaitRow } from './types';

const RECENT_TASKS = 2 ** 16;
const SLOT = RECENT_TASKS - 1;
const MAX_OPEN_EDGES = 4096;
const MAX_NAMES = 256;
const SHOWN = 3;

/** Links each wait to the task that was last ahead of it. */
export class Waits {
  private readonly ids = new Float64Array(RECENT_TASKS);
  private readonly names = new Array<string>(RECENT_TASKS).fill('');
  private readonly aheadOf = new Map<number, number>();
  private readonly byName = new Map<string, Map<string, WaitRow['behind'][number]>>();

  remember({ taskId, name }: TaskEvent): void {
    this.ids[taskId & SLOT] = taskId;
    this.names[taskId & SLOT] = name;
  }

  addEdge({ fromTaskId, toTaskId }: EdgeEvent): void {
    // Edges between device tasks are never claimed by a wait.
    if (this.aheadOf.size >= MAX_OPEN_EDGES) this.aheadOf.clear();
    this.aheadOf.set(toTaskId, fromTaskId);
  }

  addWait(wait: TaskEvent): void {
    const ahead = this.aheadOf.get(wait.taskId);
    this.aheadOf.delete(wait.taskId);
    if (ahead === undefined || this.ids[ahead & SLOT] !== ahead) return;
    const name = this.names[ahead & SLOT] as string;
    const causes = entryOf(this.byName, wait.name, MAX_NAMES, () => new Map());
    const cause = causes && entryOf(causes, name, MAX_NAMES, () => ({ name, count: 0, totalNs: 0 }));
    if (!cause) return;
    cause.count++;
    cause.totalNs += wait.time - wait.beginTime;
  }

  row(row: TaskRow): WaitRow {
    const causes = [...(this.byName.get(row.name)?.values() ?? [])].sort((a, b) => b.totalNs - a.totalNs);
    return { ...row, behind: causes.slice(0, SHOWN).map((cause) => ({ ...cause })) };
  }
}
