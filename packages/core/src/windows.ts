import { KernspanError } from './errors';
import { afterSettling } from './settling';
import type { Timing } from './timing';

/** An open window, as its backend sees it. Exactly one of these is called, once. */
export interface OpenWindow {
  /** Resolves to the device time from the first work's start to the last work's end. Never rejects. */
  close(): Promise<Timing>;
  discard(): void;
}

/** What a backend supplies for one queue. */
export interface WindowSource {
  /** Whether a window may open while another is open on the same queue. */
  readonly nesting: boolean;
  open(name: string): OpenWindow;
}

export interface ProfileWindow {
  readonly name: string;
}

export interface Profiled<T> {
  readonly value: T;
  readonly timing: Promise<Timing>;
}

/** Measures the device time of a piece of code on one queue, with or without subscribers. */
export interface Profiler {
  readonly nesting: boolean;
  /** If `fn` throws or rejects, the window is abandoned and the error passes through. */
  profile<T>(name: string, fn: () => PromiseLike<T>): Promise<Profiled<T>>;
  profile<T>(name: string, fn: () => T): Profiled<T>;
  start(name: string): ProfileWindow;
  /** Any profiler can end a window. It measures the queue that it was started on. */
  end(window: ProfileWindow): Promise<Timing>;
  abandon(window: ProfileWindow): void;
}

// Held by the window itself, so that a profiler from another copy of this package can end it.
const CLAIM = Symbol.for('kernspan.window.v1');

type Claimable = ProfileWindow & { [CLAIM]?: (() => OpenWindow) | undefined };

function claim(window: Claimable): OpenWindow {
  const take = window?.[CLAIM];
  if (!take) {
    throw new KernspanError(
      `The window "${window?.name}" is not registered: it was ended or abandoned, or did not come from start().`,
    );
  }
  window[CLAIM] = undefined;
  return take();
}

export function createProfiler(source: WindowSource): Profiler {
  let openWindows = 0;
  const start = (name: string): Claimable => {
    if (openWindows > 0 && !source.nesting) {
      throw new KernspanError(
        `This backend cannot nest windows. End the open one before starting "${name}".`,
      );
    }
    const opened = source.open(name);
    openWindows++;
    const take = () => {
      openWindows--;
      return opened;
    };
    return { name, [CLAIM]: take };
  };
  const end = (window: ProfileWindow) => claim(window).close();
  const abandon = (window: ProfileWindow) => claim(window).discard();
  const profile = (name: string, fn: () => unknown) => {
    const window = start(name);
    return afterSettling(
      fn,
      (value) => ({ value, timing: end(window) }),
      () => abandon(window),
    );
  };
  return { nesting: source.nesting, profile: profile as Profiler['profile'], start, end, abandon };
}
