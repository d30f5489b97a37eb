// Kept from the start, because a program's fake timers would never fire.
export const { setTimeout, clearTimeout, setInterval, clearInterval } = globalThis;

export const now = performance.now.bind(performance);

const dateNow = Date.now;

export const epochNow = (): bigint => BigInt(dateNow()) * 1_000_000n;
