import { messageOf, type Session } from '@kernspan/core';

const FLUSH_INTERVAL_MS = 250;

/** Marks our `exit` listeners, so that two sessions do not keep moving behind each other. */
const OURS = Symbol.for('kernspan.exit');

// Kept from the start, because a program's fake timers would never fire.
const { setTimeout, setInterval, clearInterval, queueMicrotask } = globalThis;

/** Finishes while the event loop can still run, unless the program's own `beforeExit` gives it more to do. */
function finishWhenIdle(finish: () => Promise<void>): () => void {
  const onIdle = () => {
    const resourcesWhenIdle = process.getActiveResourcesInfo().length;
    const decide = () => {
      if (process.getActiveResourcesInfo().length > resourcesWhenIdle) return;
      // Finishing wakes the loop, and the program must not hear `beforeExit` a second time for that.
      process.removeAllListeners('beforeExit');
      void finish().then(() => {
        // Fires only if a plugin has left something running that would hold the exit for ever.
        setTimeout(() => process.exit(), FLUSH_INTERVAL_MS).unref();
      });
    };
    // After the other listeners, and after the promise jobs that they start.
    queueMicrotask(() => process.nextTick(decide));
  };
  process.prependListener('beforeExit', onIdle);
  return () => process.off('beforeExit', onIdle);
}

/**
 * Ties a session to this thread's life: it flushes now and then, and finishes at any exit that runs JavaScript.
 * No signal is listened for, because a busy program would stop answering it.
 * `last` needs no event loop to finish, so it is kept until the `exit` event.
 */
export function finishAtExit(session: Session, last?: Session): Session {
  const { bus } = session;
  const flusher = setInterval(() => bus.flush(), FLUSH_INTERVAL_MS).unref();
  const onUncaught = (error: unknown) => {
    if (process.listenerCount('uncaughtException') > 0 || process.hasUncaughtExceptionCaptureCallback())
      return;
    bus.report({ code: 'uncaught_error', level: 'error', message: messageOf(error) });
  };
  const finishNow = () => {
    void session.finish({ abrupt: true });
    void last?.finish({ abrupt: true });
  };
  const onExit = Object.assign(finishNow, { [OURS]: true });
  // The program's own `exit` listeners may still publish, so ours keeps moving behind them.
  const keepLast = (event: string | symbol, listener: object) => {
    if (event !== 'exit' || OURS in listener) return;
    queueMicrotask(
      () => process.listeners('exit').includes(onExit) && process.off('exit', onExit).on('exit', onExit),
    );
  };
  process.on('uncaughtExceptionMonitor', onUncaught).on('exit', onExit).on('newListener', keepLast);
  const stopWatching = finishWhenIdle(() => finish());

  async function finish(options?: { readonly abrupt?: boolean }): Promise<void> {
    clearInterval(flusher);
    stopWatching();
    await session.finish(options);
    if (last) return;
    process.off('uncaughtExceptionMonitor', onUncaught).off('exit', onExit).off('newListener', keepLast);
  }
  return { ...session, finish };
}
