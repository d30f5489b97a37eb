export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

/** Calls `fn`, then `onValue` or `onError`: at once, or when its promise settles. Errors pass through. */
export function afterSettling<Result>(
  fn: () => unknown,
  onValue: (value: unknown) => Result,
  onError: () => void,
): Result | PromiseLike<Result> {
  const fail = (error: unknown): never => {
    onError();
    throw error;
  };
  let value: unknown;
  try {
    value = fn();
  } catch (error) {
    fail(error);
  }
  return isThenable(value) ? value.then(onValue, fail) : onValue(value);
}
