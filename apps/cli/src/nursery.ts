import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const MAX_BYTES = 16 * 2 ** 20;
const CHECK_MS = 20;
/** V8 complains on stderr of a flag that it does not know, so later versions are left alone until they are tried. */
const NEWEST_KNOWN_V8 = 14;

/**
 * Keeps this process's young generation small. V8 lets it reach 128 MB in Node 24, for a stream of events that are
 * all short-lived. Its size can be set only on Node's command line, but its growth can be stopped.
 */
export function limitNursery(): void {
  if (Number.parseInt(process.versions.v8, 10) > NEWEST_KNOWN_V8) return;
  let full = false;
  setInterval(() => {
    const size = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')?.space_size ?? 0;
    if (full === size >= MAX_BYTES) return;
    // V8 shrinks it in quiet times, and it may then grow back.
    full = !full;
    setFlagsFromString(`--semi-space-growth-factor=${full ? 1 : 2}`);
  }, CHECK_MS).unref();
}
