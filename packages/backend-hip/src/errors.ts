import { KernspanError, messageOf } from '@kernspan/core';

/** A refusal. `status` is hipDNN's number from a profiling descriptor, and otherwise the driver's, if it gave one. */
export class HipError extends KernspanError {
  override name = 'HipError';

  constructor(
    message: string,
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const statusOf = (error: unknown) => (error as { status?: number } | undefined)?.status;

/** For an error of the addon's. `doing` completes "Could not …". */
export function failedTo(doing: string, error: unknown): HipError {
  return new HipError(`Could not ${doing}: ${messageOf(error).trimEnd()}.`, statusOf(error));
}

export function attempt<T>(doing: string, call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw failedTo(doing, error);
  }
}

export function show(value: unknown): string {
  if (typeof value === 'bigint') return value < 0n ? `${value}n` : `0x${value.toString(16)}`;
  if (typeof value === 'string') return JSON.stringify(value);
  return value === null || typeof value !== 'object' ? String(value) : 'an object';
}

export function wholeNumber(what: string, value: unknown, least: number, most: number): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most)
    return value as number;
  throw new HipError(`${what} cannot be ${show(value)}. Use a whole number from ${least} to ${most}.`);
}

/** The first page is never mapped, and holds the drivers' own special handles. */
const LOWEST_ADDRESS = 4096n;

/** The address in a handle that could be a pointer to an object. */
export function addressOf(handle: unknown): bigint | undefined {
  const address = Number.isSafeInteger(handle) ? BigInt(handle as number) : handle;
  return typeof address === 'bigint' && address >= LOWEST_ADDRESS && address < 2n ** 64n
    ? address
    : undefined;
}
