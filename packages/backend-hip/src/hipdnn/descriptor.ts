import { connect } from '../connection';
import { addressOf, HipError, show } from '../errors';
import { adoptStream, LiveStream } from '../stream';
import {
  HIPDNN_STATUS_BAD_PARAM as BAD_PARAM,
  HIPDNN_ATTR_PROFILING_DEVICE_SYNC_EXT as DEVICE_SYNC,
  HIPDNN_ATTR_PROFILING_ELAPSED_MS_EXT as ELAPSED_MS,
  HIPDNN_ATTR_PROFILING_HANDLE_EXT as HANDLE,
  HIPDNN_BACKEND_PROFILING_CONTROL_EXT,
  HIPDNN_TYPE_BOOLEAN,
  HIPDNN_TYPE_FLOAT,
  HIPDNN_TYPE_HANDLE,
  HIPDNN_STATUS_NOT_INITIALIZED as NOT_INITIALIZED,
  HIPDNN_STATUS_NOT_SUPPORTED as NOT_SUPPORTED,
  HIPDNN_STATUS_BAD_PARAM_NULL_POINTER as NULL_POINTER,
  HIPDNN_ATTR_PROFILING_RESET_EXT as RESET,
  HIPDNN_ATTR_PROFILING_START_EXT as START,
  HIPDNN_ATTR_PROFILING_STOP_EXT as STOP,
} from './constants';
import { type Binding, callDnn, callHip, Measurement } from './measurement';

const SETTABLE: readonly number[] = [HANDLE, START, STOP, DEVICE_SYNC, RESET];

/** Gives back the events of descriptors that were never destroyed. */
const abandoned = /* @__PURE__ */ new FinalizationRegistry<Measurement>((measurement) =>
  measurement.release(),
);

function refuse(status: number, message: string): never {
  throw new HipError(message, status);
}

function bindingOf(handle: unknown): Binding {
  if (handle === 0 || handle === 0n)
    refuse(NULL_POINTER, 'The handle is null. Pass a stream or a hipDNN handle.');
  if (handle instanceof LiveStream) {
    if (handle.track.closed)
      refuse(BAD_PARAM, `The stream "${handle.track.name}" was destroyed. Pass a live one.`);
    return { track: handle.track };
  }
  const dnnHandle =
    addressOf(handle) ??
    refuse(
      BAD_PARAM,
      `${show(handle)} is not a handle. Pass a stream, or a hipDNN handle's address as a bigint.`,
    );
  const { native } = callHip('use the hipDNN handle', connect);
  const address = callDnn(`use ${show(dnnHandle)} as a hipDNN handle`, () => native.dnnStream(dnnHandle));
  const stream = callHip("use the hipDNN handle's stream", () => adoptStream(address || 'default'));
  return { track: (stream as LiveStream).track, dnnHandle };
}

/**
 * hipDNN's profiling-control descriptor, with its numbers and its order of guards. A refusal is a `HipError` whose
 * `status` is hipDNN's. Each measurement is also a task on its stream's queue. `ProfilingTimer` is the typed way in.
 */
export class ProfilingControlDescriptor {
  readonly type: number = HIPDNN_BACKEND_PROFILING_CONTROL_EXT;
  readonly #name: string;
  #bound: { binding: Binding; measurement: Measurement } | undefined;
  #started = false;
  #stopped = false;
  #elapsedMs: number | undefined;
  #destroyed = false;

  /** `name` is what its measurements are called in the trace. */
  constructor(name = 'hipDNN profiling') {
    this.#name = name;
  }

  get isFinalized(): boolean {
    return this.#elapsedMs !== undefined;
  }

  /** The handle is a stream or a real hipDNN handle's address. As in hipDNN, `false` triggers just like `true`. */
  setAttribute(name: number, type: number, count: number, value: unknown): void {
    this.#requireLive();
    if (this.isFinalized && name !== RESET)
      refuse(NOT_INITIALIZED, 'The descriptor is finalized. Reset it first.');
    if (!SETTABLE.includes(name))
      refuse(NOT_SUPPORTED, `Attribute ${show(name)} cannot be set on this descriptor.`);
    const wanted = name === HANDLE ? HIPDNN_TYPE_HANDLE : HIPDNN_TYPE_BOOLEAN;
    if (type !== wanted) refuse(BAD_PARAM, `Attribute ${name} has type ${wanted}, not ${show(type)}.`);
    if (value === null || value === undefined) refuse(NULL_POINTER, `Attribute ${name} needs a value.`);
    if (count !== 1) refuse(BAD_PARAM, `The count must be 1, not ${show(count)}.`);

    if (name === HANDLE) this.#bind(bindingOf(value));
    else if (name === START) this.#start();
    else if (name === STOP) this.#stop();
    else if (name === RESET) this.#reset();
    else this.#synchronizeDevice();
  }

  getAttribute(name: number, type: number): number {
    this.#requireLive();
    const elapsedMs =
      this.#elapsedMs ?? refuse(NOT_INITIALIZED, 'The descriptor is not finalized. Finalize it first.');
    if (name !== ELAPSED_MS)
      refuse(NOT_SUPPORTED, `Attribute ${show(name)} cannot be read from this descriptor.`);
    if (type !== HIPDNN_TYPE_FLOAT)
      refuse(BAD_PARAM, `Attribute ${name} has type ${HIPDNN_TYPE_FLOAT}, not ${show(type)}.`);
    return elapsedMs;
  }

  /** Blocks until the stream has reached the stop. */
  finalize(): void {
    this.#elapsedMs = this.#requireStopped().elapsedMs();
  }

  /** The same, without blocking the event loop. */
  async finalizeAsync(): Promise<void> {
    const measurement = this.#requireStopped();
    await measurement.finished();
    if (this.#requireStopped() !== measurement)
      refuse(BAD_PARAM, 'The descriptor was reset while it was being finalized.');
    this.finalize();
  }

  destroy(): void {
    this.#destroyed = true;
    this.#replaceMeasurement(undefined);
  }

  toString(): string {
    const flags = `eventsCreated=${this.#bound !== undefined}, startRecorded=${this.#started}, stopRecorded=${this.#stopped}, finalized=${this.isFinalized}`;
    // Six digits, as C++ prints a float.
    const elapsed =
      this.#elapsedMs === undefined ? '' : `, elapsedMs=${Number(this.#elapsedMs.toPrecision(6))}`;
    return `ProfilingControlDescriptor: {${flags}${elapsed}}`;
  }

  #requireLive(): void {
    if (this.#destroyed) refuse(NULL_POINTER, 'The descriptor was destroyed. Create another.');
  }

  #requireHandle() {
    return this.#bound ?? refuse(BAD_PARAM, 'The descriptor has no handle. Set the handle first.');
  }

  #requireStopped(): Measurement {
    this.#requireLive();
    if (this.isFinalized)
      refuse(BAD_PARAM, 'The descriptor is already finalized. Reset it to measure again.');
    const { measurement } = this.#requireHandle();
    if (!this.#started) refuse(BAD_PARAM, 'The descriptor was not started. Start and stop it first.');
    if (!this.#stopped) refuse(BAD_PARAM, 'The descriptor was not stopped. Stop it first.');
    return measurement;
  }

  #replaceMeasurement(binding: Binding | undefined): void {
    const bound = binding && {
      binding,
      measurement: new Measurement(binding.track.connection, binding.track),
    };
    abandoned.unregister(this);
    this.#bound?.measurement.release();
    this.#bound = bound;
    if (bound) abandoned.register(this, bound.measurement, this);
  }

  #bind(binding: Binding): void {
    const bound = this.#bound;
    if (!bound || !this.#started) {
      this.#replaceMeasurement(binding);
      return;
    }
    if (binding.track !== bound.binding.track && !this.#stopped) bound.measurement.releaseDnn();
    bound.binding = binding;
  }

  #start(): void {
    const { binding, measurement } = this.#requireHandle();
    if (this.#started) refuse(BAD_PARAM, 'The descriptor is already started. Stop or reset it.');
    callHip('record the start', () => binding.track.requireOpen());
    measurement.start(binding, this.#name);
    this.#started = true;
  }

  #stop(): void {
    const { binding, measurement } = this.#requireHandle();
    if (!this.#started) refuse(BAD_PARAM, 'The descriptor was not started. Start it first.');
    if (this.#stopped) refuse(BAD_PARAM, 'The descriptor is already stopped. Finalize or reset it.');
    callHip('record the stop', () => binding.track.requireOpen());
    measurement.stop(binding);
    this.#stopped = true;
  }

  #reset(): void {
    const binding = this.#bound?.binding;
    if (binding) {
      const { track } = binding;
      callHip('reset', () => {
        track.requireOpen();
        if (this.isFinalized) return;
        // Synchronizing would invalidate the capture.
        if (track.native.isCapturing(track.id)) throw new Error('the stream is capturing a graph');
        track.native.synchronizeStream(track.id);
      });
      // The last pair of events may still be waiting to be read for the trace.
      this.#replaceMeasurement(binding);
    }
    this.#started = this.#stopped = false;
    this.#elapsedMs = undefined;
  }

  #synchronizeDevice(): void {
    callHip('synchronize the device', () => {
      const connection = connect();
      connection.onDevice(this.#bound?.binding.track.facts.device, connection.native.synchronizeDevice);
    });
  }
}
