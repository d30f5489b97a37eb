import type { Bus } from '../api';
import type { LiveBus } from '../bus';
import { type Attributes, type Site, TASK_KINDS, type Thread, type TraceContext } from '../events';
import { messageOf } from '../text';
import { measured, type RawBits, type UnknownTiming } from '../timing';
import * as wire from './format';
import { Relay } from './relay';

export interface ReceiverOptions {
  /** This bus's time at the sender's origin, in nanoseconds. */
  readonly offset: number;
  /** Replaces the thread that the sender names. */
  readonly thread?: Thread | undefined;
}

/** Decodes one forwarder's chunks, in order, and publishes their events. */
export class Receiver {
  private readonly relay: Relay;
  private readonly slots: unknown[] = [undefined];
  private readonly text = new TextDecoder();
  private view: DataView = new DataView(new ArrayBuffer(0));
  private position = 0;
  private closed = false;

  constructor(
    private readonly bus: Bus,
    private readonly options: ReceiverOptions,
  ) {
    this.relay = new Relay(bus as LiveBus, Math.round(options.offset), options.thread);
  }

  /** Never throws. A damaged chunk is reported as a loss, and ends this sender's stream. */
  push(chunk: Uint8Array): void {
    if (this.closed) return;
    try {
      this.decode(chunk);
    } catch (error) {
      const message = `Events from a traced thread were unreadable, and the rest of them are ignored: ${messageOf(error)}`;
      this.bus.report({ code: 'hand_over_damaged', message, lostEvents: 1 });
      this.closed = true;
      this.relay.close('result_lost');
    }
  }

  /** The sender has ended: its pending tasks become unknown. */
  close(): void {
    this.closed = true;
    this.relay.close('process_exited');
  }

  private word(): number {
    const value = this.view.getFloat64(this.position, true);
    this.position += 8;
    return value;
  }

  private slot<Value>(): Value | undefined {
    return (this.slots[this.word()] ?? undefined) as Value | undefined;
  }

  private decode(chunk: Uint8Array): void {
    this.view = new DataView(chunk.buffer, chunk.byteOffset, chunk.length);
    this.position = 0;
    if (this.word() !== wire.WIRE_VERSION) throw new Error('they come from another version of Kernspan');
    const end = this.word() * 8;
    if (!(end >= this.position && end <= chunk.length)) throw new Error('a chunk has the wrong length');
    const items = end < chunk.length ? JSON.parse(this.text.decode(chunk.subarray(end))) : [];
    let nextItem = 0;
    while (this.position < end) {
      const opcode = this.word();
      if (opcode === wire.BEGIN) this.begin();
      else if (opcode === wire.END) this.relay.end(this.word(), this.relay.time(this.word()));
      else if (opcode === wire.TIMED) this.timed();
      else if (opcode === wire.UNKNOWN) this.unknown();
      else if (opcode === wire.DEFINE) this.slots[this.word() & (wire.SLOTS - 1)] = items[nextItem++];
      else if (opcode === wire.EVENT) this.event(items[nextItem++]);
      else throw new Error(`a record has the unknown type ${opcode}`);
    }
  }

  private event(event: Parameters<Relay['event']>[0] | null): void {
    if (event) this.relay.event(event);
    else
      this.bus.report({
        code: 'event_unsendable',
        message: 'An event had circular attributes.',
        lostEvents: 1,
      });
  }

  private begin(): void {
    const { relay } = this;
    const sendersId = this.word();
    const queueId = relay.queueId(this.word());
    const time = relay.time(this.word());
    const flags = this.word();
    const parent = this.word();
    const begin = {
      type: 'task_begin' as const,
      queueId: queueId as number,
      taskId: relay.taskId(sendersId),
      instance: this.word() || undefined,
      name: String(this.slot()),
      kind: TASK_KINDS[flags >> wire.KIND_SHIFT] ?? 'host',
      onDevice: (flags & wire.ON_DEVICE) !== 0,
      submissionSeen: (flags & wire.SUBMISSION_SEEN) !== 0,
      parentId: parent ? relay.taskId(parent) : undefined,
      regions: this.slot<string[]>(),
      site: this.slot<Site>(),
      traceContext: this.slot<TraceContext>(),
      attributes: this.slot<Attributes>(),
      beginTime: time,
      time,
    };
    if (queueId !== undefined) relay.begin(sendersId, begin);
    else this.orphan(begin.onDevice);
  }

  private orphan(onDevice: boolean): void {
    const message = 'A task was dropped because the announcement of its queue was lost.';
    this.bus.report({ code: 'queue_unknown', message, [onDevice ? 'droppedTasks' : 'lostEvents']: 1 });
  }

  private timed(): void {
    const sendersId = this.word();
    const offset = Math.round(this.options.offset);
    const start = this.word() + offset;
    const end = this.word() + offset;
    const resolution = this.word();
    const uncertainty = this.word();
    const floor = this.word();
    const timing = measured({
      start,
      end,
      resolution,
      uncertainty,
      floor: Number.isNaN(floor) ? undefined : floor,
      clock: String(this.slot()),
      rawBits: this.slot<RawBits>(),
    });
    this.relay.settle(sendersId, timing);
  }

  private unknown(): void {
    const sendersId = this.word();
    const timing = this.slot<UnknownTiming>();
    if (timing?.status !== 'unknown') throw new Error('a result is missing');
    this.relay.settle(sendersId, timing);
  }
}
