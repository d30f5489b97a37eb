import type { Bus, BusStatus, Queue, QueueOptions, Task } from './api';
import { Books } from './books';
import { epochOrigin, now } from './clock';
import { Dispatcher } from './dispatcher';
import type { BusEvent, Diagnostic, DiagnosticEvent, QueueEvent, Thread, TraceContext } from './events';
import type { TaskFilter } from './filter';
import type { BackendHooks } from './plugin';
import { LiveQueue } from './queue';
import { Regions } from './regions';
import { SiteTable } from './sites';
import type { Subscription } from './subscription';
import { messageOf, printable } from './text';

const MAX_WARNINGS = 256;

export class LiveBus implements Bus {
  active = false;
  nextTaskId = 1;
  nextQueueId = 1;
  filter: TaskFilter | undefined = undefined;
  /** What `filter` is called in a trace. */
  filterText = '';
  traceContextSource: (() => TraceContext | undefined) | undefined = undefined;
  thread: Thread = { pid: globalThis.process?.pid ?? 0, threadId: 0, name: 'main' };
  warn: (message: string) => void = (message) => console.error('%s', message);
  readonly books = new Books();
  readonly sites = new SiteTable();
  readonly queues = new Map<number, LiveQueue | { announcement: QueueEvent<'queue_create'> }>();
  readonly backends = new Set<BackendHooks | undefined>();
  readonly subscriptions = new Set<Subscription>();
  /** Those of the latest session to finish, so that `status` still gives their losses. */
  finished: readonly Subscription[] = [];
  readonly dispatcher = new Dispatcher(
    () => this.refresh(),
    (lostEvents) =>
      this.report(
        {
          code: 'reentrant_subscriber',
          message:
            'A subscriber publishes in answer to events that a subscriber published. Those are ignored.',
          lostEvents,
        },
        'a re-entrant subscriber',
      ),
  );
  private paused = false;
  private flushing = false;
  private readonly regions = new Regions(this);
  private readonly warned = new Set<string>();

  constructor(readonly origin: bigint) {}

  now(): number {
    return now();
  }

  private refresh(): void {
    const { task_begin, task_end, task_timing, edge } = this.dispatcher.wanted;
    this.active = !this.paused && (task_begin || task_end || task_timing || edge);
  }

  createQueue(options: QueueOptions): Queue {
    const refused = this.dispatcher.refuses();
    const queue = new LiveQueue(this, this.nextQueueId++, options, refused);
    if (refused) return queue;
    this.queues.set(queue.id, queue);
    if (this.dispatcher.wanted.queue_create) this.dispatcher.dispatch(queue.announcement);
    return queue;
  }

  report(diagnostic: Diagnostic, subscriber?: string): void {
    const { level = 'warning', droppedTasks = 0, lostEvents = 0 } = diagnostic;
    const event: DiagnosticEvent = {
      ...diagnostic,
      type: 'diagnostic',
      time: now(),
      level,
      droppedTasks,
      lostEvents,
      subscriber,
    };
    // An echo of an echo is still counted and printed, but not sent round again.
    this.account(event);
    if (!this.dispatcher.echoing) this.dispatcher.dispatch(event);
  }

  publish(event: BusEvent): void {
    if (this.dispatcher.refuses()) return;
    if (event.type === 'task_begin') this.books.pending += event.onDevice ? 1 : 0;
    else if (event.type === 'task_timing') this.books.settle(event.timing);
    else if (event.type === 'queue_create') this.queues.set(event.queueId, { announcement: event });
    else if (event.type === 'queue_destroy') this.queues.delete(event.queueId);
    else if (event.type === 'diagnostic') this.account(event);
    if (this.dispatcher.wanted[event.type]) this.dispatcher.dispatch(event);
  }

  private account(event: DiagnosticEvent): void {
    if (event.subscriber === undefined) {
      this.books.dropped += event.droppedTasks;
      this.books.lostEvents += event.lostEvents;
    }
    const key = `${event.subscriber} ${event.code}`;
    if (event.level !== 'warning' || this.warned.has(key) || this.warned.size >= MAX_WARNINGS) return;
    this.warned.add(key);
    this.warn(`kernspan: ${printable(event.message)}`);
  }

  flush(): void {
    if (!this.dispatcher.dirty || this.flushing) return;
    this.dispatcher.dirty = false;
    this.flushing = true;
    for (const subscription of this.subscriptions) subscription.flush();
    this.flushing = false;
  }

  region<T>(name: string, fn: () => T): T {
    return this.regions.run(name, fn);
  }

  currentRegion(): Task | null {
    return this.regions.current();
  }

  currentTraceContext(): TraceContext | null {
    return this.traceContextSource?.() ?? null;
  }

  pause(): void {
    this.setPaused(true);
  }

  resume(): void {
    this.setPaused(false);
  }

  private setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.catchUp();
    this.paused = paused;
    this.refresh();
    const state = paused ? 'paused' : 'resumed';
    this.report({ code: `tracing_${state}`, level: 'info', message: `Tracing was ${state}.` });
  }

  catchUp(): void {
    // What a backend published now would be an echo, which may start nothing.
    if (this.dispatcher.delivering) return;
    for (const hooks of this.backends) {
      try {
        hooks?.catchUp?.();
      } catch (error) {
        this.report({ code: 'backend_failed', message: `A backend failed in catchUp: ${messageOf(error)}` });
      }
    }
  }

  snapshot(reason = 'requested'): void {
    this.catchUp();
    this.report({ code: 'snapshot_requested', level: 'info', message: String(reason) });
    this.flush();
  }

  status(): BusStatus {
    this.catchUp();
    return {
      tasks: this.books.tasks,
      lostEvents: this.books.lostEvents,
      liveQueues: this.queues.size,
      paused: this.paused,
      subscribers: [...this.finished, ...this.subscriptions].map(({ name, failed, lostEvents }) => ({
        name,
        failed,
        lostEvents,
      })),
    };
  }
}

/** A bus of its own, for tests and replays. `origin` is for events that were stored with another one. */
export function createBus(options: { readonly origin?: bigint } = {}): Bus {
  return new LiveBus(options.origin ?? epochOrigin());
}

const SHARED_BUS = Symbol.for('kernspan.bus.v1');

/** This thread's bus. Duplicate installs, and the ESM and CommonJS builds, all get the same one. */
export function getBus(): Bus {
  const shared = globalThis as { [SHARED_BUS]?: Bus };
  if (!shared[SHARED_BUS]) Object.defineProperty(shared, SHARED_BUS, { value: createBus() });
  return shared[SHARED_BUS] as Bus;
}

/**
 * Runs `fn` as a named region: work that it submits is reported under that name, in Node also after an `await`.
 * Returns what `fn` returns.
 */
export function region<T>(name: string, fn: () => T): T {
  return getBus().region(name, fn);
}
