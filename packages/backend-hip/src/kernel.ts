import { stableHash, type TaskOptions } from '@kernspan/core';
import type { Dimensions, Kernel, LaunchOptions } from './api';
import { attempt, failedTo, HipError, wholeNumber } from './errors';
import { LaunchBlock, type Triple } from './launch-block';
import { LiveBuffer, liveBuffer } from './memory';
import type { Track } from './track';

const MAX_UINT32 = 2 ** 32 - 1;

const along = (size: Dimensions, axis: number): unknown =>
  Array.isArray(size) ? (size[axis] ?? 1) : axis === 0 ? size : 1;

const fits = (size: Dimensions, known: Triple) =>
  along(size, 0) === known[0] && along(size, 1) === known[1] && along(size, 2) === known[2];

const tripleOf = (what: string, size: Dimensions) =>
  [0, 1, 2].map((axis) => wholeNumber(what, along(size, axis), 1, MAX_UINT32)) as unknown as Triple;

function argumentOf(value: unknown, index: number): ArrayBufferView {
  if (value instanceof LiveBuffer) return liveBuffer(value).argument;
  if (ArrayBuffer.isView(value) && value.byteLength > 0) return value;
  throw new HipError(
    `Kernel argument ${index} has no C type. Pass a device buffer, or a typed array such as Int32Array.of(n) or Float32Array.of(x).`,
  );
}

interface Shape extends TaskOptions {
  readonly attributes: { readonly workgroups: Triple; readonly workgroupSize: Triple };
}

export class CompiledKernel implements Kernel {
  readonly address: bigint;
  private readonly device: number;
  private readonly launchBlock: LaunchBlock;
  /** That of the last launch. A loop repeats it, and subscribers cache attributes by identity. */
  private shape: Shape | undefined;

  constructor(
    track: Track,
    source: string,
    readonly name: string,
  ) {
    if (typeof source !== 'string' || typeof name !== 'string') {
      throw new HipError("compile() takes two strings: the source, and the kernel's name.");
    }
    const attributes = { stage: 'shader', async: false, hash: stableHash(source).toString(16) };
    const task = track.queue.begin(name, { kind: 'compile', attributes });
    try {
      this.address = attempt(`compile "${name}"`, () => track.native.compile(track.id, source, name));
    } finally {
      task.end();
    }
    this.launchBlock = new LaunchBlock(this.address);
    this.device = track.facts.device;
  }

  private shapeOf({ grid, block, site }: LaunchOptions): Shape {
    const { shape } = this;
    if (
      shape &&
      shape.site === site &&
      fits(grid, shape.attributes.workgroups) &&
      fits(block, shape.attributes.workgroupSize)
    ) {
      return shape;
    }
    const attributes = {
      workgroups: tripleOf('The grid', grid),
      workgroupSize: tripleOf('The block', block),
    };
    this.shape = { onDevice: true, site, attributes };
    return this.shape;
  }

  launchOn(track: Track, options: LaunchOptions): void {
    if (track.facts.device !== this.device) {
      throw new HipError(
        `"${this.name}" was compiled for device ${this.device}. Compile it on this stream too.`,
      );
    }
    const shape = this.shapeOf(options ?? {});
    const { args = [], sharedBytes = 0 } = options;
    const { workgroups, workgroupSize } = shape.attributes;
    wholeNumber('sharedBytes', sharedBytes, 0, MAX_UINT32);
    const { launchBlock } = this;
    launchBlock.begin(workgroups, workgroupSize, sharedBytes);
    for (let index = 0; index < args.length; index++) launchBlock.add(argumentOf(args[index], index));
    const bracket = track.prepare(this.name, shape);
    try {
      launchBlock.route(bracket.ticket, track.id, bracket.task.id !== 0);
      track.native.launch(launchBlock.bytes);
    } catch (error) {
      track.refuse(bracket, error);
      throw failedTo(`launch "${this.name}"`, error);
    }
    track.submitted(bracket);
  }
}
