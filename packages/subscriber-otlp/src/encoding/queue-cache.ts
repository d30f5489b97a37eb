import type { QueueEvent } from '@kernspan/core';
import { encode } from './protobuf';
import { SPAN } from './schemas';
import { placeAttributes, queueAttributes } from './spans';

interface Encoded {
  readonly place: Uint8Array;
  /** As text with a character for each byte, which takes less memory than a small typed array. */
  readonly own: string;
}

const samePlace = (a: QueueEvent | undefined, b: QueueEvent | undefined): boolean =>
  a?.backend === b?.backend &&
  a?.device === b?.device &&
  a?.thread.pid === b?.thread.pid &&
  a?.thread.threadId === b?.thread.threadId;

/** The encoded attributes of queues. `select` leaves its answer in `place` and `own`. */
export class QueueCache {
  place: Uint8Array = new Uint8Array(0);
  own: Uint8Array = new Uint8Array(0);
  private selected: QueueEvent | undefined = undefined;
  private readonly known = new WeakMap<QueueEvent, Encoded>();

  select(queue: QueueEvent | undefined): void {
    if (queue === this.selected) return;
    const { place, own } = (queue && this.known.get(queue)) ?? this.learn(queue);
    this.selected = queue;
    this.place = place;
    this.own = Buffer.from(own, 'latin1');
  }

  private learn(queue: QueueEvent | undefined): Encoded {
    // Shared, because a program may have 10,000 queues in one place.
    const place = samePlace(queue, this.selected)
      ? this.place
      : encode(SPAN, { attributes: placeAttributes(queue) });
    const own = Buffer.from(encode(SPAN, { attributes: queueAttributes(queue) })).toString('latin1');
    const encoded = { place, own };
    if (queue) this.known.set(queue, encoded);
    return encoded;
  }
}
