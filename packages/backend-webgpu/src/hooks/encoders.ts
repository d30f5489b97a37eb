import type { Attributes, Task } from '@kernspan/core';
import type { TracedDevice } from '../device';
import { withoutCounter } from '../names';
import { NO_GROUPS, type Pass } from '../pass';
import { clearState, type Patcher, setBriefState, stateOf } from '../patch';
import { extentBytes } from '../texture-size';
import type { HookContext } from './context';
import { MAP_READ, MAP_WRITE, type Resource, transferAttributes } from './resources';

/** A copy or a fill. WebGPU cannot time those on the device, so its times are those of the encoding call. */
export interface Transfer {
  readonly kind: 'copy' | 'fill';
  readonly name: string;
  readonly time: number;
  readonly end: number;
  readonly attributes: Attributes;
  readonly region: Task | null;
  readonly target: Resource | undefined;
}

/** A command encoder, and then its command buffer. */
export class Encoding {
  commands: (Pass | Transfer)[] = [];
  groups = NO_GROUPS;
  /** A pass is open, so beginning another is an error. */
  locked = false;
  /** The tracer adds no more calls, so that the program gets the errors it would get untraced. */
  frozen = false;

  constructor(
    readonly device: TracedDevice,
    readonly encoder: GPUCommandEncoder,
  ) {}

  add(command: Pass | Transfer): void {
    // A first `push` would reserve room for 17.
    if (this.commands.length === 0) this.commands = [command];
    else this.commands.push(command);
  }

  mayBeginPass(): boolean {
    if (this.locked) this.frozen = true;
    return !this.frozen;
  }

  finish(commandBuffer: object): void {
    clearState(this.encoder);
    setBriefState(commandBuffer, this);
    this.frozen = true;
  }
}

type Grouped = { groups: readonly string[] };

/** Keeps a state's `groups` up to date. They are replaced and never changed, so that passes can keep them. */
export function trackDebugGroups(patcher: Patcher, owner: object | undefined): void {
  patcher.on(owner, 'pushDebugGroup', {
    after(state: Grouped, [label]: [string]) {
      state.groups = [...state.groups, withoutCounter(`${label}`)];
    },
  });
  patcher.on(owner, 'popDebugGroup', {
    after(state: Grouped) {
      state.groups = state.groups.slice(0, -1);
    },
  });
}

type End = GPUBuffer & Partial<GPUTexelCopyBufferInfo & GPUTexelCopyTextureInfo>;

/** Hooks the copies, fills and debug groups of command encoders. */
export function hookEncoders({ bus, patcher, prototype }: HookContext): void {
  const encoders = prototype('CommandEncoder');

  trackDebugGroups(patcher, encoders);

  const transfer = <Args>(name: string, read: (args: Args) => [bytes: number, to: object, from?: object]) =>
    patcher.on(encoders, name, {
      before: () => bus.now(),
      after(encoding: Encoding, args: Args, _, time) {
        const end = bus.now();
        const [bytes, to, from] = read(args);
        const target = stateOf<Resource>(to);
        const uploads = (stateOf<Resource>(from)?.usage ?? 0) & MAP_WRITE;
        const direction = (target?.usage ?? 0) & MAP_READ ? 'readback' : uploads ? 'upload' : 'device';
        const attributes = transferAttributes(bytes, from && direction, target);
        const region = bus.currentRegion();
        encoding.add({ kind: from ? 'copy' : 'fill', name, time, end, attributes, region, target });
      },
    });

  transfer('clearBuffer', ([buffer, offset = 0, size]: [GPUBuffer, number?, number?]) => [
    size ?? buffer.size - offset,
    buffer,
  ]);
  transfer('copyBufferToBuffer', (args: [GPUBuffer, GPUBuffer | number, GPUBuffer | number, ...number[]]) => {
    const [from, second, third, , size] = args;
    return typeof second === 'object'
      ? [(third as number | undefined) ?? from.size, second, from]
      : [size ?? from.size - second, third as GPUBuffer, from];
  });
  for (const name of ['copyBufferToTexture', 'copyTextureToBuffer', 'copyTextureToTexture']) {
    transfer(name, ([from, to, extent]: [End, End, GPUExtent3D]) => [
      extentBytes(((from.texture ?? to.texture) as GPUTexture).format, extent),
      (to.texture ?? to.buffer) as object,
      from.texture ?? from.buffer,
    ]);
  }
}
