import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../setup/shell.mjs';

export const workspaces = ['packages', 'apps'].flatMap((parent) =>
  readdirSync(join(root, parent)).map((id) => {
    const folder = join(root, parent, id);
    return { id, folder, manifest: JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) };
  }),
);

export function sourceFiles(folder, pattern = /\.ts$/) {
  return readdirSync(folder, { recursive: true })
    .filter((file) => pattern.test(file))
    .map((file) => join(folder, file));
}
