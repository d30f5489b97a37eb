import type { Subscriber } from '@kernspan/core';
import { Encoder } from './format/encoder';
import { footer, header, newTraceId } from './format/text';

const CHUNK_BYTES = 65_536;

/**
 * A subscriber that hands a trace file to `write`, in chunks of whole lines that are the caller's to keep.
 * The chunks so far always open as a trace; `finish` closes it.
 */
export function createJsonSubscriber(write: (chunk: Uint8Array<ArrayBuffer>) => void): Subscriber {
  return {
    name: 'json',
    apiVersion: 1,
    options: {},
    init({ on, origin }) {
      const encoder = new Encoder();
      const { out } = encoder;
      const drain = (last: boolean) => {
        encoder.catchUp(last);
        if (last) out.text(footer(true));
        if (out.length > 0) write(out.take().slice());
      };
      out.text(header(origin, newTraceId(), 1));
      encoder.listen(on, () => out.length >= CHUNK_BYTES && drain(false));
      return { flush: () => drain(false), finish: () => drain(true) };
    },
  };
}
