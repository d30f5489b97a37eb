import { HipError } from './errors';

// Read by native/addon/launch.h. Passing a launch as Node-API values cost more than the driver's own launch.
const SHAPE_AT = 32;
const SHAPE_WORDS = 8;
const MAX_ARGUMENTS = 120;
const VALUES_AT = SHAPE_AT + (SHAPE_WORDS + MAX_ARGUMENTS) * 4;
/** Both drivers' limit. */
const MAX_VALUE_BYTES = 4096;

interface Writable {
  readonly BYTES_PER_ELEMENT: number;
  set(values: unknown, index: number): void;
}

export type Triple = readonly [number, number, number];

/** A launch's shape and arguments, in memory that the addon reads in place. */
export class LaunchBlock {
  readonly bytes = new Uint8Array(VALUES_AT + MAX_VALUE_BYTES);
  private readonly numbers = new Float64Array(this.bytes.buffer);
  private readonly words = new Uint32Array(this.bytes.buffer, SHAPE_AT);
  /** Copying through a view of the same type spares a small array from being given a buffer of its own. */
  private readonly views = new Map<unknown, Writable>(
    [Int32Array, Uint32Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array].map((Type) => [
      Type,
      new Type(this.bytes.buffer),
    ]),
  );
  private next = VALUES_AT;

  constructor(kernel: bigint) {
    new BigUint64Array(this.bytes.buffer)[3] = kernel;
  }

  /** Ticket 0 times nothing. */
  route(ticket: number, streamId: number, wanted: boolean): void {
    const { numbers } = this;
    numbers[0] = ticket;
    numbers[1] = streamId;
    numbers[2] = wanted ? 1 : 0;
  }

  begin(grid: Triple, block: Triple, sharedBytes: number): void {
    const { words } = this;
    for (let axis = 0; axis < 3; axis++) {
      words[axis] = grid[axis] as number;
      words[3 + axis] = block[axis] as number;
    }
    words[6] = sharedBytes;
    words[7] = 0;
    this.next = VALUES_AT;
  }

  add(value: ArrayBufferView): void {
    const { words, bytes, next } = this;
    const count = words[7] as number;
    const end = next + value.byteLength;
    if (count === MAX_ARGUMENTS || end > bytes.length) {
      throw new HipError(
        `A kernel takes at most ${MAX_ARGUMENTS} arguments and ${MAX_VALUE_BYTES} bytes. Put the rest in a buffer.`,
      );
    }
    const view = this.views.get(value.constructor);
    if (view) view.set(value, next / view.BYTES_PER_ELEMENT);
    else bytes.set(new Uint8Array(value.buffer, value.byteOffset, value.byteLength), next);
    words[SHAPE_WORDS + count] = next;
    words[7] = count + 1;
    this.next = (end + 7) & ~7;
  }
}
