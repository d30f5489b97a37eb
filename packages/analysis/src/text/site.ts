import type { Site } from '@kernspan/core';

/** `file:line:column (function)`, which terminals and editors make a link of. Under Node, relative where it can be. */
export function formatSite({ file, line, column, function: name }: Site): string {
  const path = file.replace(/^file:\/\//, '');
  const here = `${globalThis.process?.cwd?.()}/`;
  const place = [path.startsWith(here) ? path.slice(here.length) : path, line, line && column]
    .filter(Boolean)
    .join(':');
  return name ? `${place} (${name})` : place;
}
