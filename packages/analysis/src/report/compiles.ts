import type { TaskEvent } from '@kernspan/core';
import type { TaskRow } from '../summary/types';
import { entryOf } from './bounded';
import type { CompileRow } from './types';

const MAX_SOURCES = 16_384;

export interface CompiledSource {
  /** The latest compilation, whose site is that of a repeat. */
  task: TaskEvent;
  count: number;
  totalNs: number;
}

/** Counts how often each source was compiled for each queue. */
export class Compiles {
  private readonly sources = new Map<string, CompiledSource>();
  private readonly byName = new Map<string, { stages: Set<string>; blocking: number; repeats: number }>();

  add(task: TaskEvent): void {
    const { stage, hash, async } = task.attributes ?? {};
    // Without a hash, equal names prove nothing: libraries compile one name for many shapes.
    const source =
      hash === undefined
        ? undefined
        : entryOf(this.sources, `${task.queueId} ${stage} ${hash}`, MAX_SOURCES, () => ({
            task,
            count: 0,
            totalNs: 0,
          }));
    if (source) {
      source.task = task;
      source.count++;
      source.totalNs += task.time - task.beginTime;
    }
    const named = entryOf(this.byName, task.name, MAX_SOURCES, () => ({
      stages: new Set<string>(),
      blocking: 0,
      repeats: 1,
    }));
    if (!named) return;
    if (stage === 'shader' || stage === 'pipeline') named.stages.add(stage);
    if (async === false) named.blocking++;
    named.repeats = Math.max(named.repeats, source?.count ?? 1);
  }

  row(row: TaskRow): CompileRow {
    const { stages = [], blocking = 0, repeats = 1 } = this.byName.get(row.name) ?? {};
    return { ...row, stage: [...stages].join('+') || null, blockingCount: blocking, repeats };
  }

  /** Most repeated first. */
  repeated(atLeast: number): CompiledSource[] {
    return [...this.sources.values()]
      .filter((source) => source.count >= atLeast)
      .sort((a, b) => b.count - a.count || b.totalNs - a.totalNs);
  }
}
