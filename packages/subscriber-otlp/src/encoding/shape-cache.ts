import type { Attributes, AttributeValue, TaskTimingEvent, Timing } from '@kernspan/core';
import { encode } from './protobuf';
import { SPAN } from './schemas';
import { nameField, shapeFields } from './spans';

const MAX_CACHED_BYTES = 1 << 20;
const SHAPES_PER_NAME = 16;
/** A full cache starts afresh only after this many misses. Churning it would fill the heap with long-lived garbage. */
const MISSES_BEFORE_RESET = 1_000_000;

interface Shape {
  readonly example: TaskTimingEvent;
  readonly bytes: Uint8Array;
}

function sameValue(a: AttributeValue | undefined, b: AttributeValue | undefined): boolean {
  if (a === b) return true;
  return (
    Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, at) => item === b[at])
  );
}

function sameAttributes(a: Attributes | undefined, b: Attributes | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined) return false;
  const keys = Object.keys(b);
  let count = 0;
  for (const key in a) if (key !== keys[count++] || !sameValue(a[key], b[key])) return false;
  return count === keys.length;
}

function sameMethod(a: Timing, b: Timing): boolean {
  if (a.status === 'unknown')
    return b.status === 'unknown' && a.reason === b.reason && a.checkedStatus === b.checkedStatus;
  return (
    b.status === 'available' &&
    a.clock === b.clock &&
    a.resolution === b.resolution &&
    a.belowResolution === b.belowResolution
  );
}

const sameShape = (a: TaskTimingEvent, b: TaskTimingEvent): boolean =>
  a.kind === b.kind &&
  a.site?.id === b.site?.id &&
  sameMethod(a.timing, b.timing) &&
  sameValue(a.regions, b.regions) &&
  sameAttributes(a.attributes, b.attributes);

/** The encoded name and shape of recent tasks, in bounded memory. */
export class ShapeCache {
  private readonly byName = new Map<string, Shape[]>();
  private cachedBytes = 0;
  private missesWhileFull = 0;
  /** Without its name, since a new name often comes with the shape of the last. */
  private latest: Shape | undefined = undefined;

  get(task: TaskTimingEvent): Uint8Array {
    const shapes = this.byName.get(task.name);
    if (shapes) for (const { example, bytes } of shapes) if (sameShape(example, task)) return bytes;
    if (!this.latest || !sameShape(this.latest.example, task))
      this.latest = { example: task, bytes: encode(SPAN, shapeFields(task)) };
    const bytes = Buffer.concat([encode(SPAN, nameField(task)), this.latest.bytes]);
    this.keep(task, bytes, shapes);
    return bytes;
  }

  private keep(task: TaskTimingEvent, bytes: Uint8Array, shapes: Shape[] | undefined): void {
    if (this.cachedBytes < MAX_CACHED_BYTES && (shapes?.length ?? 0) < SHAPES_PER_NAME) {
      // Copies: seeing events survive, V8 would allocate all later ones in the old heap, and `bytes` is in a shared slab.
      const shape = { example: { ...task, timing: { ...task.timing } }, bytes: new Uint8Array(bytes) };
      this.byName.set(task.name, shapes ? [...shapes, shape] : [shape]);
      this.cachedBytes += bytes.length;
    } else if (++this.missesWhileFull === MISSES_BEFORE_RESET) {
      this.byName.clear();
      this.cachedBytes = this.missesWhileFull = 0;
    }
  }
}
