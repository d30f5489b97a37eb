import { KernspanError } from '@kernspan/core';

export interface PluginSpec {
  /** A built-in name, a package name or a path. */
  readonly name: string;
  readonly options: Readonly<Record<string, string>>;
}

// Errors never repeat an option's value, which may be a secret.
function decode(text: string, subject: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new KernspanError(`${subject} has a "%" that is not a percent-encoding. Write "%" as %25.`);
  }
}

function parseEntry(entry: string, position: number): PluginSpec {
  const [rawName = '', ...query] = entry.split('?');
  if (rawName.trim() === '' || rawName.includes('=')) {
    throw new KernspanError(
      `Entry ${position} of a plugin list has options but no name. Write name?key=value&key=value, with a comma in a value as %2C.`,
    );
  }
  const name = decode(rawName.trim(), `The plugin "${rawName.trim()}"`);
  const pairs = query.join('?').split('&');
  const options = pairs
    .filter((pair) => pair.trim() !== '')
    .map((pair) => {
      const [rawKey = '', ...value] = pair.split('=');
      const key = decode(rawKey.trim(), `An option of "${name}"`);
      return [key, decode(value.join('=').trim(), `The option "${key}" of "${name}"`)];
    });
  return { name, options: Object.fromEntries(options) };
}

/** Parses `json?path=out/t.json, ./mine.mjs?top=5`. */
export function parsePluginList(text: string): PluginSpec[] {
  return text.split(',').flatMap((entry, index) => (entry.trim() ? [parseEntry(entry, index + 1)] : []));
}

/** The inverse of `parsePluginList`. */
export function formatPluginList(specs: readonly PluginSpec[]): string {
  const encode = (text: string) => text.replace(/[%,?&=\s]/g, encodeURIComponent);
  const entries = specs.map(({ name, options }) => {
    const query = Object.entries(options).map(([key, value]) => `${encode(key)}=${encode(value)}`);
    return query.length > 0 ? `${encode(name)}?${query.join('&')}` : encode(name);
  });
  return entries.join(',');
}
