import { type Attributes, createProfiler, type Profiler, type TaskKind } from '@kernspan/core';
import type { DeviceBuffer, HipStream, Kernel, LaunchOptions, RunOptions, StreamOptions } from './api';
import { type Connection, connect } from './connection';
import { addressOf, attempt, failedTo, HipError, show, wholeNumber } from './errors';
import { CompiledKernel } from './kernel';
import { LiveBuffer, liveBuffer } from './memory';
import { Track } from './track';

const DEVICE_KINDS: readonly TaskKind[] = ['kernel', 'render', 'copy', 'fill'];

/** By device and handle, so that one stream is never two queues. */
const liveStreams = new Map<string, LiveStream>();
let streamsSoFar = 0;

function finallyAfter<T>(submit: () => T, finish: () => void): T {
  let value: T | undefined;
  try {
    value = submit();
    return value instanceof Promise ? (value.finally(finish) as T) : value;
  } finally {
    if (!(value instanceof Promise)) finish();
  }
}

export class LiveStream implements HipStream {
  readonly handle: bigint;
  readonly device: number;
  readonly deviceName: string;
  readonly nesting = true;
  readonly profile: Profiler['profile'];
  readonly start: Profiler['start'];
  readonly end: Profiler['end'];
  readonly abandon: Profiler['abandon'];

  constructor(
    readonly track: Track,
    private readonly key: string,
    private readonly owned: boolean,
  ) {
    ({ handle: this.handle, device: this.device, deviceName: this.deviceName } = track.facts);
    const profiler = createProfiler({ nesting: true, open: () => track.openWindow() });
    ({ profile: this.profile, start: this.start, end: this.end, abandon: this.abandon } = profiler);
  }

  run<T>(name: string, submit: () => T, options?: RunOptions): T {
    if (typeof submit !== 'function')
      throw new HipError('run() takes a name, and a function that submits the work.');
    const { track } = this;
    const kind = options?.kind ?? 'kernel';
    const onDevice = DEVICE_KINDS.includes(kind);
    const taskOptions = { kind, onDevice, site: options?.site, attributes: options?.attributes };
    if (onDevice) {
      const bracket = track.begin(name, taskOptions);
      return finallyAfter(submit, () => track.end(bracket));
    }
    track.requireOpen();
    const task = track.queue.begin(name, taskOptions);
    return finallyAfter(submit, () => task.end());
  }

  waitFor(other: HipStream): void {
    if (!(other instanceof LiveStream))
      throw new HipError('waitFor() takes a stream from createStream() or adoptStream().');
    this.track.waitFor(other.track);
  }

  synchronize(): Promise<void> {
    return this.track.synchronize();
  }

  compile(source: string, name: string): Kernel {
    this.track.requireOpen();
    return new CompiledKernel(this.track, source, name);
  }

  launch(kernel: Kernel, options: LaunchOptions): void {
    if (!(kernel instanceof CompiledKernel)) throw new HipError('launch() takes a kernel from compile().');
    kernel.launchOn(this.track, options);
  }

  allocate(byteLength: number): DeviceBuffer {
    this.track.requireOpen();
    return new LiveBuffer(this.track, wholeNumber('The size', byteLength, 1, Number.MAX_SAFE_INTEGER));
  }

  fill(buffer: DeviceBuffer, byte: number): void {
    const { address, byteLength: bytes } = liveBuffer(buffer);
    wholeNumber('The byte', byte, 0, 255);
    this.transfer('fill', 'fill', { bytes }, ({ native, id }) => native.fill(id, address, byte, bytes));
  }

  write(buffer: DeviceBuffer, data: ArrayBufferView): void {
    const { address, byteLength } = liveBuffer(buffer);
    if (!ArrayBuffer.isView(data) || data.byteLength > byteLength) {
      throw new HipError(`write() takes a typed array of at most the buffer's ${byteLength} bytes.`);
    }
    this.requireNoCapture('write');
    const view = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    // Both drivers have finished with pageable memory when an asynchronous copy from it returns.
    this.transfer('write', 'copy', { bytes: view.length, direction: 'upload' }, ({ native, id }) =>
      native.upload(id, address, view, view.length),
    );
  }

  read(buffer: DeviceBuffer): ArrayBuffer {
    const { address, byteLength: bytes } = liveBuffer(buffer);
    this.requireNoCapture('read');
    const view = new Uint8Array(bytes);
    const { track } = this;
    const finish = () => attempt(`wait for "${track.name}"`, () => track.native.synchronizeStream(track.id));
    // The wait comes first, so that it is not charged to the copy.
    const wait = track.beginWait();
    finallyAfter(finish, () => wait.end());
    this.transfer('read', 'copy', { bytes, direction: 'readback' }, ({ native, id }) =>
      native.download(id, address, view, bytes),
    );
    finish();
    return view.buffer;
  }

  destroy(): void {
    const { track } = this;
    if (track.closed) return;
    liveStreams.delete(this.key);
    try {
      if (this.owned) attempt(`destroy "${track.name}"`, () => track.native.destroyStream(track.id));
    } finally {
      track.close();
    }
  }

  /** A graph would keep the address of JavaScript's memory, and use it after it is gone. */
  private requireNoCapture(method: string): void {
    const { track } = this;
    track.requireOpen();
    if (attempt(`${method} the buffer`, () => track.native.isCapturing(track.id))) {
      throw new HipError(`${method}() cannot be captured in a graph. Call it before or after the capture.`);
    }
  }

  private transfer(
    name: string,
    kind: TaskKind,
    attributes: Attributes,
    submit: (track: Track) => void,
  ): void {
    const { track } = this;
    const bracket = track.begin(name, { kind, onDevice: true, attributes });
    try {
      submit(track);
    } catch (error) {
      track.refuse(bracket, error);
      throw failedTo(`${name} the buffer`, error);
    }
    track.end(bracket);
  }
}

function register(connection: Connection, id: number, name: string | undefined, owned: boolean): LiveStream {
  const facts = connection.native.describeStream(id);
  const key = `${facts.device} ${facts.handle}`;
  const known = liveStreams.get(key);
  if (known && !owned) {
    connection.native.forgetStream(id);
    return known;
  }
  // A new stream at a known address: the old one was destroyed behind our back.
  known?.track.close();
  const usualName = facts.handle === 0n ? 'default stream' : `stream ${streamsSoFar++}`;
  const stream = new LiveStream(new Track(connection, id, name ?? usualName, facts), key, owned);
  liveStreams.set(key, stream);
  return stream;
}

const deviceNumber = ({ native }: Connection, device: unknown) =>
  wholeNumber('The device', device, 0, native.deviceCount - 1);

/** A new non-blocking stream. Where there is no device, throws a `HipError` with the cause and the fix. */
export function createStream(options: StreamOptions = {}): HipStream {
  const connection = connect();
  const device = deviceNumber(connection, options.device ?? 0);
  const id = connection.ticket();
  attempt(`create a stream on device ${device}`, () => connection.native.createStream(id, device));
  return register(connection, id, options.name, true);
}

/**
 * Traces a stream that other code made and still owns, or a device's default stream.
 * A stream that is already traced in this thread comes back as the same object.
 */
export function adoptStream(handle: bigint | number | 'default', options: StreamOptions = {}): HipStream {
  const address = addressOf(handle);
  if (address === undefined && handle !== 'default') {
    throw new HipError(
      `${show(handle)} is not a stream's handle. Pass its address as a bigint, or 'default' for the default stream.`,
    );
  }
  const connection = connect();
  const { native } = connection;
  const id = connection.ticket();
  const device = options.device === undefined ? undefined : deviceNumber(connection, options.device);
  attempt(`adopt ${show(handle)}, which must be a live stream`, () =>
    address === undefined ? native.adoptNullStream(id, device) : native.adoptStream(id, address),
  );
  return register(connection, id, options.name, false);
}
