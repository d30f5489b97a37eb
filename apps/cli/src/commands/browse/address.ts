import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KernspanError } from '@kernspan/core';

/** A page on the web, or one to serve from a folder. `path` is encoded, with any query and fragment. */
export type Address = { readonly url: string } | { readonly folder: string; readonly path: string };

const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?#]|$)/i;

function localPage(name: string, suffix: string): Address {
  const wanted = existsSync(name) && statSync(name).isDirectory() ? join(name, 'index.html') : name;
  if (!existsSync(wanted)) {
    throw new KernspanError(
      `There is no file "${wanted}". Give an HTML file, or a URL that starts with http:// or https://.`,
    );
  }
  if (!/\.x?html?$/i.test(wanted)) {
    throw new KernspanError(
      `"${wanted}" is not an HTML file. Give the page that loads it, or trace a Node program with "kernspan run".`,
    );
  }
  const file = realpathSync(wanted);
  return { folder: dirname(file), path: `/${encodeURIComponent(basename(file))}${suffix}` };
}

export function parseAddress(input: string): Address {
  if (existsSync(input)) return localPage(input, '');
  const text = LOCAL_HOST.test(input) ? `http://${input}` : input;
  if (!/^[a-z][a-z\d+.-]+:/i.test(text)) {
    const suffix = /[?#].*/s.exec(text)?.[0] ?? '';
    return localPage(text.slice(0, text.length - suffix.length), suffix);
  }
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return { url: url.href };
  if (url?.protocol === 'file:' && !url.host) return localPage(fileURLToPath(url), url.search + url.hash);
  throw new KernspanError(`"${input}" cannot be opened. Give an http:// or https:// URL, or an HTML file.`);
}
