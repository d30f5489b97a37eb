import { existsSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { type Backend, type Bus, printable, type Subscriber, setup } from '@kernspan/core';
import { loadPlugins, type PluginSpec, warnOnStderr } from '@kernspan/loader';
import { catalog } from '../catalog';
import type { CaptureFlags } from './flags';
import { resolveLists } from './plugins';

export interface Capture {
  readonly bus: Bus;
  /** The text of `--filter` or `KERNSPAN_FILTER`, already checked. */
  readonly filter: string | undefined;
  /** Finishes the plugins, then says where the trace is and, if it holds no GPU work, `whyNoWork`. */
  finish(whyNoWork: string): Promise<void>;
  /** Does what can be done at once, for an exit that cannot wait. */
  abort(): void;
}

function newTracePath(extension: string): string {
  const stamp = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  return `kernspan-${stamp}-${process.pid}.${extension}`;
}

/** A `json` entry without a path configures the trace itself. With one, it is the trace unless `-o` names another. */
function withTrace(specs: readonly PluginSpec[], output: string | undefined) {
  const entries = specs.filter(({ name }) => name === 'json');
  const entry =
    entries.find(({ options }) => options.path === undefined || options.path === output) ??
    (output === undefined ? entries[0] : undefined);
  const options = entry?.options ?? {};
  const gzip = /^(|1|true)$/i.test(options.gzip ?? 'false');
  const path = output ?? options.path ?? newTracePath(gzip ? 'json.gz' : 'json');
  const trace = { name: 'json', options: { ...options, path } };
  return { path, specs: [trace, ...specs.filter((spec) => spec !== entry)] };
}

const shellWord = (text: string) =>
  /^[\w@%+:,./][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** Starts the subscribers of `run` or `browse` in this process, and then `backends`. */
export async function startCapture(flags: CaptureFlags, backends: readonly Backend[] = []): Promise<Capture> {
  // If a burst of events outlives one collection, V8 puts all later ones in the old heap, which then grows by 100 MB.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const lists = ['console', process.env.KERNSPAN_SUBSCRIBERS, ...(flags.subscriber ?? [])];
  const { path, specs } = withTrace(resolveLists(lists, 'subscriber'), flags.output);
  const filter = flags.filter ?? (process.env.KERNSPAN_FILTER || undefined);
  let sawWork = false;
  const witness: Subscriber = {
    name: 'kernspan',
    apiVersion: 1,
    init: ({ on }) =>
      on('task_end', ({ kind }) => {
        sawWork ||= kind !== 'frame';
      }),
  };
  const subscribers = [...(await loadPlugins(specs, 'subscriber', catalog)), witness];
  const session = setup({ subscribers, backends, filter, warn: warnOnStderr });
  const abort = () => void session.finish({ abrupt: true });
  process.on('exit', abort);
  await session.ready;

  return {
    bus: session.bus,
    filter,
    abort,
    async finish(whyNoWork) {
      await session.finish();
      if (!sawWork)
        warnOnStderr(filter ? `No task passed the filter ${printable(shellWord(filter))}.` : whyNoWork);
      if (!existsSync(path)) return;
      warnOnStderr(`Trace: ${printable(path)}`);
      warnOnStderr(
        `Open it at https://ui.perfetto.dev, or run: kernspan report ${printable(shellWord(path))}`,
      );
    },
  };
}
