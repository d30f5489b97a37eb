import type { Attributes, Bus, Queue, TaskKind, TaskOptions, Timing } from '@kernspan/core';
import type { NativeCommand, NativeQueue } from './addon';
import type { Timeline } from './timeline';
import type { CommandEvent, CommandOptions } from './types';

/** What the caller of `observeBuffer` told us, and where the program was at that moment. */
export interface Declared extends CommandOptions, Pick<TaskOptions, 'parent' | 'traceContext'> {}

const KINDS: Record<string, TaskKind> = { blit: 'copy', render: 'render' };
const QUEUE_ATTRIBUTES: Attributes = { detail: 'command_buffer' };

/** Observers of one Metal queue share its queue on the bus. */
const queuesByBus = new WeakMap<Bus, Map<number, { queue: Queue; users: Set<Publisher> }>>();

/** Tells the bus of one observer's queues and commands. */
export class Publisher {
  private readonly queues;

  constructor(
    private readonly bus: Bus,
    private readonly timeline: Timeline,
  ) {
    this.queues = queuesByBus.get(bus) ?? new Map<number, { queue: Queue; users: Set<Publisher> }>();
    queuesByBus.set(bus, this.queues);
  }

  addQueue({ id, label, device, address, seenAt }: NativeQueue): void {
    const entry = this.queues.get(id) ?? {
      users: new Set<Publisher>(),
      queue: this.bus.createQueue({
        backend: 'metal',
        name: label || `command queue ${id}`,
        device,
        nativeHandle: address,
        attributes: QUEUE_ATTRIBUTES,
        time: this.timeline.fromContinuous(seenAt),
      }),
    };
    entry.users.add(this);
    this.queues.set(id, entry);
  }

  removeQueue(id: number): void {
    const entry = this.queues.get(id);
    if (!entry?.users.delete(this) || entry.users.size > 0) return;
    this.queues.delete(id);
    entry.queue.destroy();
  }

  /** The queues live on, so their destruction is not announced. */
  close(): void {
    for (const { users } of this.queues.values()) users.delete(this);
  }

  /** Without `timing` the command is a host task. */
  addCommand(command: NativeCommand, event: CommandEvent, declared?: Declared, timing?: Timing): void {
    if (!command.publishes || !this.bus.active) return;
    const began = this.timeline.fromContinuous(command.beganAt + command.sleptBefore);
    const time = !command.commitSeen && timing?.status === 'available' ? timing.start : began;
    const task = this.queues.get(command.queue)?.queue.begin(event.label || 'command buffer', {
      kind: timing ? (KINDS[declared?.work ?? ''] ?? 'kernel') : 'host',
      onDevice: timing !== undefined,
      submissionSeen: command.commitSeen,
      // This runs long after the commit, so the current region and request are not the command's.
      parent: declared?.parent ?? null,
      traceContext: declared?.traceContext ?? null,
      attributes: event.scope && { scopeEpoch: event.scope.epoch, scopeId: event.scope.id },
      time,
    });
    task?.end(time);
    if (timing) task?.settle(timing);
  }

  dropCommands(droppedTasks: number, capacity: number): void {
    this.bus.report({
      code: 'metal_too_many_pending',
      message: `More than ${capacity} Metal command buffers were waiting for their results, so some were dropped. Raise the option maxPending.`,
      droppedTasks,
    });
  }
}
