import type { Attributes, Queue, SourceLocation, Task } from '@kernspan/core';
import type { TracedDevice } from '../device';
import { type Method, setState, stateOf } from '../patch';
import { callSite } from '../sites';
import { extentBytes, textureBytes } from '../texture-size';
import type { HookContext } from './context';

export const MAP_READ = 1;
export const MAP_WRITE = 2;

/** Apart from the resource and its device, because it is what remains when those are collected. */
interface Allocation {
  readonly queue: Queue;
  readonly totals: TracedDevice['liveBytes'];
  readonly counter: keyof TracedDevice['liveBytes'];
  readonly label: string;
  readonly site: SourceLocation | undefined;
  readonly bytes: number;
  live: boolean;
}

/** A buffer or a texture. */
export interface Resource {
  readonly device: TracedDevice;
  readonly allocation: Allocation;
  /** A buffer's usage flags. */
  readonly usage: number;
  /** Mapped at creation: its first `unmap` is an upload. */
  uploadsOnUnmap: boolean;
  unmaps: number;
  lastTransfer?: Attributes;
  /** The last pass ahead of the latest copy into it, and the tracer's read of that pass's time. */
  awaits?: Task | undefined;
  read?: Promise<void> | undefined;
}

function count(allocation: Allocation, live: boolean): void {
  if (allocation.live === live) return;
  allocation.live = live;
  const { queue, totals, counter, label, site, bytes } = allocation;
  const delta = live ? bytes : -bytes;
  totals[counter] += delta;
  queue.counter(counter, totals[counter], { unit: 'bytes', site, attributes: { label, delta } });
}

const collected = new FinalizationRegistry<Allocation>((allocation) => count(allocation, false));

export const elementSize = (data: AllowSharedBufferSource): number =>
  (data as Uint8Array).BYTES_PER_ELEMENT ?? 1;

/** How many bytes `writeBuffer` or `setImmediates` takes from `data`. */
export const byteCount = (data: AllowSharedBufferSource, offset = 0, size?: number): number =>
  size === undefined ? data.byteLength - offset * elementSize(data) : size * elementSize(data);

export function upload(
  device: TracedDevice,
  name: string,
  time: number,
  bytes: number,
  target?: Resource,
): void {
  const { bus, windows, backlog } = device;
  windows.transfers++;
  if (!bus.active) return;
  const attributes = transferAttributes(bytes, 'upload', target);
  const region = bus.currentRegion();
  backlog.add({ kind: 'copy', name, time, end: bus.now(), attributes, region, target });
}

/** Hooks allocations and uploads. */
export function hookResources({ bus, patcher, prototype }: HookContext): void {
  const before = () => bus.now();

  const allocate = (name: string, counter: Allocation['counter']) =>
    patcher.on(prototype('Device'), name, {
      before,
      after(device: TracedDevice, [given]: [GPUBufferDescriptor], made: GPUBuffer, time, wrapper: Method) {
        const end = bus.now();
        const isBuffer = counter === 'buffer_bytes';
        const bytes = isBuffer ? Number(given.size) : textureBytes(made as unknown as GPUTexture);
        const usage = isBuffer ? given.usage : 0;
        const label = `${given.label ?? ''}`;
        const site = bus.active ? callSite(wrapper) : undefined;
        const { queue, liveBytes: totals } = device;
        const allocation = { queue, totals, counter, label, site, bytes, live: false };
        const uploadsOnUnmap = !!given.mappedAtCreation && !(usage & MAP_WRITE);
        setState(made, { device, allocation, usage, uploadsOnUnmap, unmaps: 0 } satisfies Resource);
        queue.begin(name, { kind: 'alloc', time, site, attributes: { bytes, label } }).end(end);
        count(allocation, true);
        collected.register(made, allocation);
      },
    });
  allocate('createBuffer', 'buffer_bytes');
  allocate('createTexture', 'texture_bytes');

  for (const type of ['Buffer', 'Texture']) {
    patcher.on(prototype(type), 'destroy', {
      after(resource: Resource) {
        resource.unmaps++;
        resource.uploadsOnUnmap = false;
        count(resource.allocation, false);
      },
    });
  }

  patcher.on(prototype('Buffer'), 'unmap', {
    before,
    after(buffer: Resource, _args, _result, time) {
      buffer.unmaps++;
      if (buffer.uploadsOnUnmap)
        upload(buffer.device, 'mappedAtCreation', time, buffer.allocation.bytes, buffer);
      buffer.uploadsOnUnmap = false;
    },
  });

  for (const [name, target, size] of [
    ['writeTexture', 0, 3],
    ['copyExternalImageToTexture', 1, 2],
  ] as const) {
    patcher.on(prototype('Queue'), name, {
      before,
      after(device: TracedDevice, args, _, time) {
        const { texture } = args[target] as GPUTexelCopyTextureInfo;
        upload(device, name, time, extentBytes(texture.format, args[size] as GPUExtent3D), stateOf(texture));
      },
    });
  }
}

/** Reuses a resource's last attributes where they are the same, which subscribers then encode only once. */
export function transferAttributes(
  bytes: number,
  direction: string | undefined,
  resource?: Resource,
): Attributes {
  const last = resource?.lastTransfer;
  if (last?.bytes === bytes && last.direction === direction) return last;
  const attributes = { bytes, direction, label: resource?.allocation.label || undefined };
  if (resource) resource.lastTransfer = attributes;
  return attributes;
}
