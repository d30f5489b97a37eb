/// <reference types="@webgpu/types" />

// A constructor that returns its argument lets a subclass put a private field on any object. That is
// invisible to the program, and much cheaper than a WeakMap entry for objects that live for microseconds.
class Adopter {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: see above
    return object;
  }
}

class Stamp extends Adopter {
  #state: unknown;

  static read(object: unknown): unknown {
    return typeof object === 'object' && object && #state in object ? object.#state : undefined;
  }

  static write(object: object, state: unknown): void {
    (#state in object ? object : new Stamp(object)).#state = state;
  }
}

// Most encoders, passes and command buffers are spent before the next is made. The latest two are held here,
// and are stamped only if they outstay that.
let older: unknown;
let olderState: unknown;
let newer: unknown;
let newerState: unknown;

/** What the tracer knows about one of the program's WebGPU objects. Hooks skip objects that have none. */
export function stateOf<State>(object: unknown): State | undefined {
  return (object === newer ? newerState : object === older ? olderState : Stamp.read(object)) as
    | State
    | undefined;
}

export const setState = Stamp.write;

/** For an object that `clearState` will soon be called on. */
export function setBriefState(object: object, state: unknown): void {
  if (newer) {
    if (older) Stamp.write(older, olderState);
    older = newer;
    olderState = newerState;
  }
  newer = object;
  newerState = state;
}

/** Call it once a state is spent: native objects outlive the young generation, and would take it along. */
export function clearState(object: object): void {
  if (object === newer) newer = newerState = undefined;
  else if (object === older) older = olderState = undefined;
  else Stamp.write(object, undefined);
}

let muted = false;

export const isUnobserved = (): boolean => muted;

/** Runs the tracer's own WebGPU calls, which no hook sees. */
export function unobserved<T>(fn: () => T): T {
  const outer = muted;
  muted = true;
  try {
    return fn();
  } finally {
    muted = outer;
  }
}

export type Method = (this: unknown, ...args: unknown[]) => unknown;

export interface Hook<State, Args, Result, Token> {
  /** For objects that the tracer did not see being made: the state is the object itself. */
  readonly everyObject?: boolean;
  /** May replace arguments in place. */
  before?(state: State, args: Args): Token;
  /** Not called if the method threw. A value that it returns replaces the result. */
  after?(state: State, args: Args, result: Result, token: Token, wrapper: Method): unknown;
}

/** Replaces methods so that a fault in a hook never reaches the program. */
export class Patcher {
  private readonly undo: (() => void)[] = [];
  private removed = false;

  constructor(readonly onFault: (error: unknown) => void) {}

  /** An object's state, unless the call on it is one that no hook should see. */
  watched<State>(object: unknown): State | undefined {
    return muted || this.removed ? undefined : stateOf(object);
  }

  /** For a fault before a native call, which has since returned: bad arguments were not the cause. */
  despite<Result>(fault: unknown, result: Result): Result {
    this.onFault(fault);
    return result;
  }

  /** Hooks those of the space-separated `names` that `owner` has. */
  on<State, Args = unknown[], Result = object, Token = undefined>(
    owner: object | undefined,
    names: string,
    hook: Hook<State, Args, Result, Token>,
  ): void {
    const { before, after, everyObject } = hook;
    const patcher = this;
    for (const name of names.split(' ')) {
      this.replace(owner, name, (native) => {
        return function wrapper(...args) {
          const state = (everyObject ? this : stateOf(this)) as State | undefined;
          if (!state || muted || patcher.removed) return native.apply(this, args);
          let token: Token | undefined;
          let fault: unknown;
          try {
            token = before?.(state, args as Args);
          } catch (error) {
            fault = error;
          }
          // If bad arguments upset `before`, this throws the error that the program would have got untraced.
          const result = native.apply(this, args);
          try {
            if (fault) throw fault;
            return after?.(state, args as Args, result as Result, token as Token, wrapper) ?? result;
          } catch (error) {
            patcher.onFault(error);
            return result;
          }
        };
      });
    }
  }

  replace(owner: object | undefined, name: string, wrap: (native: Method) => Method): void {
    const methods = owner as Record<string, Method> | undefined;
    const native = methods?.[name];
    if (!methods || typeof native !== 'function') return;
    const wrapper = Object.defineProperties(wrap(native), {
      name: { value: native.name },
      length: { value: native.length },
    });
    // Someone may have wrapped it in turn. Then it stays, and only passes calls on.
    if (Reflect.set(methods, name, wrapper))
      this.undo.push(() => methods[name] === wrapper && Reflect.set(methods, name, native));
  }

  remove(): void {
    this.removed = true;
    for (const undo of this.undo.splice(0).reverse()) undo();
  }
}

/** Browsers take any iterable, and some can be read only once. The copy is no array either, since Dawn refuses all else. */
export function rereadable<Item>(items: Iterable<Item>): Iterable<Item> {
  if (!(items as Partial<Iterator<Item>> | undefined)?.next) return items;
  const copy = [...items];
  return { [Symbol.iterator]: () => copy.values() };
}

export function replayable(args: unknown[], index: number): void {
  if (index < args.length) args[index] = rereadable(args[index] as Iterable<unknown>);
}
