// Bound now, so that a program's fake timers cannot move the bus's clock.
const readMilliseconds = performance.now.bind(performance);

const portableNow = (): number => Math.round(readMilliseconds() * 1e6);

/** The same clock through Node's `hrtime`, which takes a fifth off the cost of a task. */
function nodeNow(hrtime: NodeJS.HRTime): () => number {
  const origin = originOn({ now: portableNow }, hrtime.bigint);
  const seconds = Number(origin / 1_000_000_000n);
  const nanoseconds = Number(origin % 1_000_000_000n);
  return () => {
    const reading = hrtime();
    return (reading[0] - seconds) * 1e9 + (reading[1] - nanoseconds);
  };
}

const { hrtime, versions } = globalThis.process ?? {};
const onNode = versions?.node && !versions.deno && !versions.bun && typeof hrtime?.bigint === 'function';

/** Nanoseconds since `performance.timeOrigin`. */
export const now = onNode ? nodeNow(hrtime) : portableNow;

export const epochOrigin = (): bigint => BigInt(Math.round(performance.timeOrigin * 1e3)) * 1000n;

/**
 * What another host clock, in nanoseconds, read when the bus's time was zero.
 * `Number(reading - originOn(bus, read))` is then a bus time, usually within a microsecond.
 */
export function originOn(bus: { now(): number }, read: () => bigint): bigint {
  let narrowest = Infinity;
  let origin = 0n;
  for (let sample = 0; sample < 16; sample++) {
    const before = bus.now();
    const reading = read();
    const width = bus.now() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    origin = reading - BigInt(Math.round(before + width / 2));
  }
  return origin;
}
