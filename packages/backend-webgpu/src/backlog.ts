import type { Queue, Task, TraceContext } from '@kernspan/core';
import type { Describer, Pass } from './pass';

const MAX_WAITING = 128;
const LAST_TASKS = 8;

/**
 * Publishes submitted passes a burst at a time, and always before the program's code has next returned to the
 * event loop. Between native calls the caches are cold, so publishing each at once takes nearly three times as long.
 */
export class Backlog {
  lastTask: Task | undefined;
  private waiting: Pass[] = [];
  private scheduled = false;
  private readonly names: string[] = [];
  private published = 0;

  constructor(
    private readonly queue: Queue,
    private readonly describer: Describer,
  ) {}

  /** The names of the last few passes, oldest first. */
  get lastNames(): string[] {
    const oldest = this.published % LAST_TASKS;
    return [...this.names.slice(oldest), ...this.names.slice(0, oldest)];
  }

  add(pass: Pass, submitEnd: number, traceContext: TraceContext | null): void {
    pass.submitEnd = submitEnd;
    pass.traceContext = traceContext;
    if (this.waiting.push(pass) === MAX_WAITING) this.publish();
    if (this.scheduled) return;
    this.scheduled = true;
    void Promise.resolve().then(() => {
      this.scheduled = false;
      this.publish();
    });
  }

  publish(): void {
    const passes = this.waiting;
    if (passes.length === 0) return;
    this.waiting = [];
    for (const pass of passes) {
      const { kind, work, probe, region: parent, traceContext } = pass;
      const { name, attributes } = this.describer.describe(pass);
      const site = work.kernels.length === 1 ? work.kernels[0]?.site : undefined;
      const time = probe.submitted;
      const task = this.queue.begin(name, {
        kind,
        onDevice: true,
        time,
        parent,
        site,
        attributes,
        traceContext,
      });
      task.end(pass.submitEnd);
      probe.attach(task);
      if (task.id) this.lastTask = task;
      this.names[this.published++ % LAST_TASKS] = name;
    }
  }
}
