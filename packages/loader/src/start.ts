import { basename } from 'node:path';
import { isMainThread, threadId } from 'node:worker_threads';
import { getBus, type Session, type SetupOptions, setup, type Thread } from '@kernspan/core';
import { activeSpan } from './active-span';
import { claimPrimary, isEnabled, SPOOL_VARIABLE } from './environment';
import { finishAtExit } from './lifetime';
import { loadPlugins } from './load';
import { parsePluginList } from './plugin-list';
import { type Catalog, type Role, resolvePlugins } from './resolve';
import { spoolSubscriber } from './spool/writer';
import { warnOnStderr } from './stderr';

/** Each field defaults to its environment variable, and has the same syntax. */
export interface StartOptions {
  readonly subscribers?: string;
  readonly backends?: string;
  readonly filter?: string;
  /** Forces tracing on or off, whatever `KERNSPAN_ENABLE` says. */
  readonly enabled?: boolean;
}

function thisThread(): Thread {
  const script = basename(process.argv[1] ?? 'node');
  return { pid: process.pid, threadId, name: isMainThread ? script : `worker ${threadId}` };
}

const then = <T, U>(value: T | Promise<T>, next: (value: T) => U | Promise<U>) =>
  value instanceof Promise ? value.then(next) : next(value);

/** Starts tracing this thread until it exits. It returns a promise only if a plugin has a top-level `await`. */
export function start(catalog: Catalog, options: StartOptions = {}): Session | Promise<Session> {
  const { env } = process;
  const spool = options.subscribers === undefined ? env[SPOOL_VARIABLE] : undefined;
  const subscriberList = options.subscribers ?? env.KERNSPAN_SUBSCRIBERS ?? '';
  if (!(options.enabled ?? isEnabled())) return setup({ enabled: false });
  const subscriberSpecs = spool ? [] : parsePluginList(subscriberList);
  if (!spool && subscriberSpecs.length === 0) return setup({ enabled: false });

  const { primary, project } = spool
    ? { primary: false, project: process.cwd() }
    : claimPrimary(subscriberList);
  const backendSpecs = parsePluginList(
    options.backends ?? (env.KERNSPAN_BACKENDS?.trim() || catalog.defaultBackends),
  );
  const load = <R extends Role>(specs: typeof backendSpecs, role: R) =>
    loadPlugins(resolvePlugins(specs, role, catalog, project), role, catalog);
  const common: SetupOptions = {
    filter: options.filter ?? (env.KERNSPAN_FILTER || undefined),
    thread: thisThread(),
    primary: primary && isMainThread,
    traceContext: activeSpan,
    // Under `run` the warning travels as an event, and is printed once for the whole tree.
    warn: spool ? () => {} : warnOnStderr,
  };
  return then(load(subscriberSpecs, 'subscriber'), (subscribers) =>
    then(load(backendSpecs, 'backend'), (backends) => {
      if (!spool) return finishAtExit(setup({ ...common, subscribers, backends }));
      const handOver = setup({ ...common, subscribers: [spoolSubscriber(spool, getBus())] });
      return finishAtExit(setup({ backends }), handOver);
    }),
  );
}
