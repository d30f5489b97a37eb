// Checks one backend in a process of its own, where a driver's crash or hang is only a result.
import { type BackendCheck, messageOf, resolveOptions } from '@kernspan/core';
import { loadPlugins, parsePluginList } from '@kernspan/loader';
import { catalog } from '../../catalog';

async function check(spec: string): Promise<BackendCheck & { name?: string }> {
  const [loaded] = await loadPlugins(parsePluginList(spec), 'backend', catalog);
  if (!loaded) throw new Error('no backend was named');
  const [backend, given] = loaded;
  const options = resolveOptions(backend, given);
  const result = (await backend.check?.({ options })) ?? { available: true, reason: null };
  return { ...result, name: backend.name };
}

check(process.argv[2] ?? '')
  .catch((error: unknown) => ({ available: false, reason: messageOf(error) }))
  .then((result) => process.send?.(result, () => process.exit(0)));
