import {
  type Attributes,
  type Backend,
  type Bus,
  type Diagnostic,
  measured,
  type Queue,
  type Task,
  type TaskOptions,
  type UnknownReason,
  unknown,
} from '@kernspan/core';

interface QueueStep {
  /** The queue's name. It is created on first use. Default: `queue 0`. */
  readonly queue?: string;
  readonly attributes?: Attributes;
}

interface TaskStep extends QueueStep, Pick<TaskOptions, 'kind' | 'site' | 'traceContext' | 'submissionSeen'> {
  readonly repeat?: number;
  /** Publishes an edge from the task before. */
  readonly waits?: boolean;
}

export type ScriptStep =
  /** A device task. It starts when the one before it on its queue ends, unless `startNs` says otherwise. */
  | (TaskStep & { readonly task: string; readonly deviceNs: number; readonly startNs?: number })
  /** A device task whose time is not known. */
  | (TaskStep & { readonly task: string; readonly unknown: UnknownReason })
  /** A task with host time only. */
  | (TaskStep & { readonly task: string; readonly hostNs: number })
  | (QueueStep & { readonly counter: string; readonly value: number; readonly unit?: string })
  | { readonly diagnostic: Diagnostic }
  | { readonly region: string; readonly steps: Script }
  | { readonly destroyQueue: string }
  | { readonly flush: true };

export type Script = readonly ScriptStep[];

const SUBMIT_NS = 1000;
const CLOCK = { clock: 'scripted', resolution: 1, uncertainty: 0 };

interface Stream {
  readonly queue: Queue;
  freeAt: number;
}

/** Publishes steps on a clock of its own that starts at zero, so that their times are the same in every run. */
export class Performer {
  private readonly streams = new Map<string, Stream>();
  private time = 0;
  private previous: Task | undefined;
  private region: Task | null = null;

  constructor(private readonly bus: Bus) {}

  perform(script: Script): void {
    for (const step of script) {
      if ('task' in step) for (let turn = 0; turn < (step.repeat ?? 1); turn++) this.task(step);
      else if ('counter' in step)
        this.stream(step.queue).queue.counter(step.counter, step.value, { ...step, time: this.time });
      else if ('diagnostic' in step) this.bus.report(step.diagnostic);
      else if ('region' in step) this.inRegion(step.region, step.steps);
      else if ('destroyQueue' in step) {
        this.stream(step.destroyQueue).queue.destroy();
        this.streams.delete(step.destroyQueue);
      } else if ('flush' in step) this.bus.flush();
      else {
        const keys = 'task, counter, diagnostic, region, destroyQueue or flush';
        throw new TypeError(`The step ${JSON.stringify(step)} needs one of ${keys}.`);
      }
    }
  }

  private stream(name = 'queue 0'): Stream {
    const stream = this.streams.get(name) ?? {
      queue: this.bus.createQueue({ backend: 'scripted', device: 'Scripted device', name, time: this.time }),
      freeAt: 0,
    };
    this.streams.set(name, stream);
    return stream;
  }

  private inRegion(name: string, steps: Script): void {
    const parent = this.region;
    const region = this.stream().queue.begin(name, { kind: 'region', parent, time: this.time });
    this.region = region;
    this.perform(steps);
    this.region = parent;
    region.end(this.time);
  }

  private task(step: Extract<ScriptStep, { task: string }>): void {
    const name = step.task;
    const onDevice = !('hostNs' in step);
    if (onDevice && !('deviceNs' in step || 'unknown' in step))
      throw new TypeError(`The task "${name}" needs one of deviceNs, unknown or hostNs.`);
    const stream = this.stream(step.queue);
    const task = stream.queue.begin(name, { ...step, onDevice, parent: this.region, time: this.time });
    if (step.waits && this.previous) task.waitsOn(this.previous);
    this.previous = task;
    this.time += 'hostNs' in step ? step.hostNs : SUBMIT_NS;
    task.end(this.time);
    if ('unknown' in step) task.settle(unknown(step.unknown));
    else if ('deviceNs' in step) {
      const start = step.startNs ?? Math.max(this.time, stream.freeAt);
      stream.freeAt = Math.max(stream.freeAt, start + step.deviceNs);
      task.settle(measured({ start, end: start + step.deviceNs, ...CLOCK }));
    }
  }
}

/** A backend that needs no GPU: it publishes `script` as it starts. */
export function scriptedBackend(script: Script): Backend {
  return { name: 'scripted', apiVersion: 1, init: ({ bus }) => new Performer(bus).perform(script) };
}
