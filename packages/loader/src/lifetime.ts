import { messageOf, type Session } from '@kernspan/core';

const FLUSH_INTERVAL_MS = 250;

/** A failing exit this soon after an uncaught error that the program handled is put down to that error. */
const SHUTDOWN_NS = 60e9;

/** Marks our listeners, so that two sessions do not take each other's for the program's. */
const OURS = Symbol.for('kernspan.exit');

// Kept from the start, because a program's fake timers would never fire.
const { setTimeout, setInterval, clearInterval, setImmediate, clearImmediate, queueMicrotask } = globalThis;
const { nextTick } = process;

type Listener = (...values: never[]) => void;

const emitter: NodeJS.EventEmitter = process;

/** Our listeners, each with what puts it back. */
const kept = new Map<unknown, () => void>();

function onRemoved(event: string, listener: unknown): void {
  const attach = kept.get(listener);
  if (!attach) return;
  // Now for an exit that follows at once, and later for a call that clears every event.
  if (event === 'exit') attach();
  queueMicrotask(attach);
}

/** Listens on `process`, also after a `removeAllListeners`. Returns what stops it. */
function listen(event: string, listener: Listener, add: 'on' | 'prependListener' = 'on'): () => void {
  const ours = Object.assign(listener, { [OURS]: true }) as () => void;
  const attach = () => {
    if (!kept.has(ours)) return;
    if (!emitter.listeners(event).includes(ours)) emitter[add](event, ours);
    if (!emitter.listeners('removeListener').includes(onRemoved)) emitter.on('removeListener', onRemoved);
  };
  kept.set(ours, attach);
  attach();
  return () => {
    kept.delete(ours);
    emitter.off(event, ours);
    if (kept.size === 0) emitter.off('removeListener', onRemoved);
  };
}

/** After the last session has finished. The timer fires only if a plugin has left something running. */
function exitIfHeld(): void {
  if (emitter.listeners('beforeExit').some((each) => OURS in each)) return;
  setTimeout(() => process.exit(), FLUSH_INTERVAL_MS).unref();
}

/**
 * Finishes while the event loop can still run, unless the program's own `beforeExit` gives it more to do.
 * Work on the thread pool shows in no list, so the loop is given one more turn, with the program's listeners taken
 * off. If it then turns again, the program had work, and gets them back.
 */
function finishWhenIdle(finish: () => Promise<void>): () => void {
  let probe: NodeJS.Immediate | undefined;
  const giveOneTurn = () => {
    const hidden = emitter.rawListeners('beforeExit').filter((each) => !(OURS in each)) as (() => void)[];
    for (const listener of hidden) emitter.off('beforeExit', listener);
    const restore = () => {
      probe = undefined;
      for (const listener of hidden) emitter.on('beforeExit', listener);
    };
    setImmediate(() => {
      probe = setImmediate(restore).unref();
    });
  };
  const onIdle = () => {
    if (probe) {
      clearImmediate(probe);
      void finish().then(exitIfHeld);
      return;
    }
    const resourcesWhenIdle = process.getActiveResourcesInfo().length;
    // One tick on, so that another session does not take our turn for the program's work.
    const decide = () => process.getActiveResourcesInfo().length > resourcesWhenIdle || nextTick(giveOneTurn);
    // After the other listeners, and after the promise jobs that they start.
    queueMicrotask(() => nextTick(decide));
  };
  return listen('beforeExit', onIdle, 'prependListener');
}

/**
 * Ties a session to this thread's life: it flushes now and then, and finishes at any exit that runs JavaScript.
 * No signal is listened for, because a busy program would stop answering it.
 * `last` needs no event loop to finish, so it is kept until the `exit` event.
 */
export function finishAtExit(session: Session, last?: Session): Session {
  const { bus } = session;
  const flusher = setInterval(() => bus.flush(), FLUSH_INTERVAL_MS).unref();
  const reportUncaught = (message: string) => bus.report({ code: 'uncaught_error', level: 'error', message });
  let handled: { message: string; time: number } | undefined;
  const onUncaught = (error: unknown) => {
    const message = messageOf(error);
    const fatal =
      process.listenerCount('uncaughtException') === 0 && !process.hasUncaughtExceptionCaptureCallback();
    handled = fatal ? undefined : { message, time: bus.now() };
    if (fatal) reportUncaught(message);
  };
  const onExit = (status: number) => {
    if (status && handled && bus.now() - handled.time < SHUTDOWN_NS) reportUncaught(handled.message);
    void session.finish({ abrupt: true });
    void last?.finish({ abrupt: true });
  };
  // The program's own `exit` listeners may still publish, so ours keeps moving behind them: removed, it comes back last.
  const keepLast = (event: string | symbol, listener: object) => {
    if (event === 'exit' && !(OURS in listener)) queueMicrotask(() => process.off('exit', onExit));
  };
  const stops = [
    listen('uncaughtExceptionMonitor', onUncaught),
    listen('exit', onExit),
    listen('newListener', keepLast),
  ];
  const stopWatching = finishWhenIdle(() => finish());

  async function finish(options?: { readonly abrupt?: boolean }): Promise<void> {
    clearInterval(flusher);
    await session.finish(options);
    stopWatching();
    if (!last) for (const stop of stops) stop();
  }
  return { ...session, finish };
}
