import type { QueueEvent, TaskTimingEvent } from '@kernspan/core';
import type { Config } from './config';
import { Batch } from './encoding/batch';
import { rootSpan, taskSpan } from './encoding/spans';
import { TunedSpanWriter } from './encoding/tuned-spans';
import { randomWord } from './ids';
import type { Protocol } from './options';
import { Parents } from './parents';

/** Well under the 4 MiB that many collectors and proxies stop at. */
const MAX_BATCH_BYTES = 1 << 20;

/** Turns device tasks into the bodies of requests. */
export class SpanStream {
  private readonly batch: Batch;
  private readonly tuned: TunedSpanWriter | undefined;
  private readonly parents: Parents;
  private batchSize: number;
  private tasks = 0;

  constructor(
    private readonly origin: bigint,
    protocol: Protocol,
    config: Pick<Config, 'resource' | 'inherited' | 'ratio' | 'batchSize'>,
    private readonly send: (body: Uint8Array<ArrayBuffer>, tasks: number) => void,
  ) {
    this.batchSize = config.batchSize;
    this.batch = new Batch('traces', protocol, config.resource);
    this.tuned = protocol === 'http/protobuf' ? new TunedSpanWriter(origin, this.batch) : undefined;
    this.parents = new Parents(config.inherited, config.ratio, (trace) => {
      this.batch.add(rootSpan(origin, trace));
      this.sendIfFull();
    });
  }

  add(task: TaskTimingEvent, queue: QueueEvent | undefined): void {
    const parent = this.parents.of(task);
    if (parent === undefined) return;
    if (this.tuned) this.tuned.write(task, queue, parent, randomWord(), randomWord());
    else this.batch.add(taskSpan(this.origin, task, queue, parent, [randomWord(), randomWord()]));
    this.tasks++;
    this.sendIfFull();
  }

  sendAll(): void {
    this.parents.endOwnTrace();
    if (this.batch.items > 0) this.sendBatch();
  }

  /** The collector refused a request of this many tasks as too large. */
  shrinkBelow(tasks: number): void {
    this.batchSize = Math.min(this.batchSize, Math.max(1, tasks >> 1));
  }

  private sendIfFull(): void {
    if (this.batch.items >= this.batchSize || this.batch.size >= MAX_BATCH_BYTES) this.sendBatch();
  }

  private sendBatch(): void {
    const { tasks } = this;
    this.tasks = 0;
    this.send(this.batch.take(), tasks);
  }
}
