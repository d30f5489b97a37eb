import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { KernspanError, messageOf, printable } from '@kernspan/core';

const require = createRequire(import.meta.url);

const PLACEHOLDER = 'my-subscriber';
const TEMPLATE_FILES = ['README.md', 'tsconfig.json', 'src/index.ts', 'src/index.test.ts'];
/** A folder that holds only these counts as empty. */
const HARMLESS = ['.git', '.DS_Store'];

// Copied from this installation, so that they match it and nothing is fetched from a registry under their names.
const VENDORED = ['core', 'testing'];

const installedFolder = (name: string) => dirname(require.resolve(`${name}/package.json`));

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

function packageName(folder: string): string {
  const words = basename(folder)
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 200) ?? PLACEHOLDER;
}

const manifest = (name: string) => ({
  name,
  version: '0.1.0',
  description: 'A Kernspan subscriber',
  keywords: ['kernspan', 'kernspan-subscriber'],
  type: 'module',
  engines: { node: '>=20.19' },
  exports: { '.': { types: './dist/index.d.ts', default: './dist/index.js' } },
  files: ['dist', '!dist/*.test.*'],
  scripts: { build: 'tsc', test: 'tsc && node --test dist/index.test.js', prepack: 'tsc' },
  devDependencies: {
    ...Object.fromEntries(VENDORED.map((each) => [`@kernspan/${each}`, `file:vendor/${each}`])),
    '@types/node': '^20.19.0',
    typescript: '^5.9.3',
  },
});

function vendor(name: string, folder: string): void {
  const source = installedFolder(`@kernspan/${name}`);
  const target = join(folder, 'vendor', name);
  const { scripts, devDependencies, ...copy } = JSON.parse(
    readFileSync(join(source, 'package.json'), 'utf8'),
  );
  for (const other of VENDORED) {
    if (copy.dependencies?.[`@kernspan/${other}`])
      copy.dependencies[`@kernspan/${other}`] = `file:../${other}`;
  }
  for (const part of ['dist', 'LICENSE']) cpSync(join(source, part), join(target, part), { recursive: true });
  writeFileSync(join(target, 'package.json'), json(copy));
}

function write(folder: string, name: string): void {
  const templates = join(installedFolder('kernspan'), 'templates', 'subscriber');
  mkdirSync(join(folder, 'src'), { recursive: true });
  for (const file of TEMPLATE_FILES) {
    writeFileSync(
      join(folder, file),
      readFileSync(join(templates, file), 'utf8').replaceAll(PLACEHOLDER, name),
    );
  }
  writeFileSync(join(folder, 'package.json'), json(manifest(name)));
  writeFileSync(join(folder, '.gitignore'), '/dist/\nnode_modules/\nkernspan-*.json\n');
  for (const each of VENDORED) vendor(each, folder);
}

function shellWord(path: string): string {
  const word = path.startsWith('-') ? `./${path}` : path;
  return printable(/^[\w./:\\-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
}

export function newSubscriber(dir: string): void {
  const folder = resolve(dir);
  const name = packageName(folder);
  if (
    !VENDORED.every((each) => existsSync(join(installedFolder(`@kernspan/${each}`), 'dist', 'index.d.ts')))
  ) {
    throw new KernspanError(
      'This Kernspan was built without its types. Run "npm run build" in its checkout.',
    );
  }
  try {
    if (existsSync(folder) && readdirSync(folder).some((entry) => !HARMLESS.includes(entry))) {
      throw new Error('it is not empty');
    }
    write(folder, name);
  } catch (error) {
    throw new KernspanError(
      `Cannot make a package in "${dir}": ${messageOf(error)}. Name a new or empty folder.`,
    );
  }
  // Not "npx kernspan": outside a project that has Kernspan, that would look in the registry.
  const self = `node ${shellWord(process.argv[1] as string)}`;
  console.log(`Made the subscriber "${name}". Its code is in src/index.ts. Next:

  cd ${shellWord(dir)}
  npm install
  npm test
  ${self} run --subscriber . -- node YOUR_PROGRAM.js`);
}
