// A chunk is float64 words, then a JSON array in UTF-8. The first two words are the version and the word count.
// The rest are records, each led by its opcode. `DEFINE` and `EVENT` each take the next item of the array.
// Both ends run on one machine from one install, so this is not a stored format.
// It is hand-written because JSON for each event costs more than the launch that it describes.

export const WIRE_VERSION = 1;
export const HEADER_WORDS = 2;
export const MAX_RECORD_WORDS = 32;

/** Slot 0 is `undefined`. The sender starts again from 1 when they run out, so both tables are bounded. */
export const SLOTS = 4096;

/** slot */
export const DEFINE = 1;
/** Nothing: the item is a whole event of a rare type. */
export const EVENT = 2;
/** task, queue, time, flags, parent, instance, then the slots of name, regions, site, trace context, attributes */
export const BEGIN = 3;
/** task, time */
export const END = 4;
/** task, start, end, resolution, uncertainty, floor (NaN for none), then the slots of clock and raw bits */
export const TIMED = 5;
/** task, the slot of the result */
export const UNKNOWN = 6;

export const ON_DEVICE = 1;
export const SUBMISSION_SEEN = 2;
export const KIND_SHIFT = 2;
