/** A mistake in input or configuration. Its message names the cause and the fix, and needs no stack trace. */
export class KernspanError extends Error {
  override name = 'KernspanError';

  // By brand, so that `instanceof` holds across duplicate installs and the ESM and CommonJS builds.
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass must keep the ordinary test
    if (this !== KernspanError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return (value as Record<symbol, unknown> | null)?.[BRAND] === true;
  }
}

const BRAND = Symbol.for('kernspan.error');
Object.defineProperty(KernspanError.prototype, BRAND, { value: true });
