// Bound now, so that a program's fake timers cannot move the bus's clock.
const readMilliseconds = performance.now.bind(performance);

export const now = (): number => Math.round(readMilliseconds() * 1e6);

export const epochOrigin = (): bigint => BigInt(Math.round(performance.timeOrigin * 1e3)) * 1000n;

/**
 * What another host clock, in nanoseconds, read when the bus's time was zero.
 * `Number(reading - originOn(bus, read))` is then a bus time, usually within a microsecond.
 */
export function originOn(bus: { now(): number }, read: () => bigint): bigint {
  let narrowest = Number.POSITIVE_INFINITY;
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
