import { type Loaded, loadPlugins, type PluginSpec, parsePluginList, resolvePlugins } from '@kernspan/loader';
import { catalog } from '../catalog';

/** Resolves the values of a repeatable flag, each of which may itself be a list. */
export function resolveLists(
  lists: readonly (string | undefined)[],
  role: 'subscriber' | 'backend',
): PluginSpec[] {
  return resolvePlugins(
    lists.flatMap((list) => parsePluginList(list ?? '')),
    role,
    catalog,
  );
}

/** Loads the subscribers that `--subscriber` flags name, for `setup` or `replay`. */
export async function loadSubscribers(lists: readonly string[]): Promise<Loaded<'subscriber'>[]> {
  return loadPlugins(resolveLists(lists, 'subscriber'), 'subscriber', catalog);
}
