import { resolve } from 'node:path';
import { replay } from '@kernspan/analysis/reader';
import { KernspanError, printable } from '@kernspan/core';
import { loadPlugins, type PluginSpec } from '@kernspan/loader';
import { resolveLists } from '../../capture/plugins';
import { findSameFile } from '../../capture/same-file';
import { catalog } from '../../catalog';
import { createProgress } from '../../progress';

/** A replay outruns any collector, and has no program that waiting would delay. */
const patient = (spec: PluginSpec): PluginSpec =>
  spec.name === 'otlp' ? { ...spec, options: { whenFull: 'wait', ...spec.options } } : spec;

function refuseToOverwrite(files: readonly string[], { name, options }: PluginSpec): void {
  const { path, rotateMiB, recordSeconds } = options;
  if (name !== 'json' || !path) return;
  const unnumbered = (file: string) => resolve(file).replace(/\.\d{4,}((\.json)?(\.gz)?)$/, '$1');
  const victim =
    rotateMiB || recordSeconds
      ? files.find((file) => unnumbered(file) === resolve(path))
      : findSameFile(path, files);
  if (!victim) return;
  const what = victim === '-' ? 'the standard input' : victim;
  throw new KernspanError(`"json" would overwrite ${what} while it is read. Give it another path.`);
}

export async function replayFiles(files: readonly string[], lists: readonly string[]): Promise<void> {
  const specs = resolveLists(lists, 'subscriber').map(patient);
  if (specs.length === 0)
    throw new KernspanError('No subscriber was named. Add one, such as --subscriber console.');
  for (const spec of specs) refuseToOverwrite(files, spec);
  const subscribers = await loadPlugins(specs, 'subscriber', catalog);
  const progress = createProgress();
  // Listed first, so that the progress line is gone before any other subscriber prints its result.
  const eraser = { name: 'progress', apiVersion: 1, init: () => ({ finish: progress.clear }) } as const;
  const { failed } = await replay(files, [eraser, ...subscribers], { onProgress: progress.update });
  if (failed.length === 0) return;
  console.error('kernspan: The replay did not fully reach: %s.', printable(failed.join(', ')));
  process.exitCode = 1;
}
