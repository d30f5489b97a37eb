// Runs the benchmarks in this folder, each in a process of its own: all of them, or those that are named.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { attempt, fail } from '../setup/shell.mjs';
import { build, install } from '../setup/steps.mjs';

const available = readdirSync(new URL('.', import.meta.url))
  .filter((file) => file.endsWith('.mjs') && !['main.mjs', 'harness.mjs'].includes(file))
  .map((file) => file.slice(0, -4));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : available;
for (const name of chosen) {
  if (!available.includes(name)) fail(`There is no benchmark "${name}". Choices: ${available.join(', ')}.`);
}

install();
build();
console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0]?.model}`);
for (const name of chosen) {
  console.log(`\n${name}`);
  const file = fileURLToPath(new URL(`${name}.mjs`, import.meta.url));
  if (!attempt('node', ['--expose-gc', file])) process.exitCode = 1;
}
