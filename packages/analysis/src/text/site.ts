import type { Site } from '@kernspan/core';

/** `file:line:column (function)`, which terminals and editors make a link of. */
export function formatSite({ file, line, column, function: name }: Site): string {
  const place = [file.replace(/^file:\/\//, ''), line, line && column].filter(Boolean).join(':');
  return name ? `${place} (${name})` : place;
}
