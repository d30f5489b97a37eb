// `npm run check:packages`: publint and Are The Types Wrong, on each package as it is packed. Build first.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { fail, root } from '../setup/shell.mjs';
import { packAll, publishedPackages, scratchFolder } from './pack.mjs';

const attw = join(root, 'node_modules', '.bin', 'attw');

const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);

async function problemsOf(folder, tarball) {
  const bytes = new Uint8Array(readFileSync(tarball));
  const { messages, pkg } = await publint({ pack: { tarball: bytes.buffer }, level: 'warning' });
  const problems = messages.map((message) => formatMessage(message, pkg));

  await promisify(execFile)(attw, [tarball, '--format=table-flipped']).catch((error) =>
    problems.push(error.stdout || error.message),
  );
  if (read(join(folder, 'LICENSE')) !== read(join(root, 'LICENSE')))
    problems.push("Copy the root's LICENSE to it.");
  if (!read(join(folder, 'README.md'))) problems.push('It has no README.md.');
  return problems;
}

const folders = publishedPackages();
let failures = 0;
const waiting = packAll(scratchFolder()).entries();
async function work() {
  for (const [name, tarball] of waiting) {
    const problems = await problemsOf(folders.get(name), tarball);
    for (const problem of problems) console.error(`${name}: ${problem}`);
    if (problems.length > 0) failures++;
  }
}
await Promise.all([work(), work()]);
if (failures > 0) fail(`${failures} of ${folders.size} packages are not fit to publish.`);
console.log(`All ${folders.size} packages are fit to publish.`);
