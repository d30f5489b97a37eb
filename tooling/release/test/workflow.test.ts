import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaPackage, exec, lacks, node, root } from 'kernspan-test-support';
import { expect, it } from 'vitest';

const workflow = join(root, '.github/workflows/ci.yml');
const manifest = () => readFileSync(join(root, 'package.json'), 'utf8');

it.skipIf(lacks(condaPackage('actionlint')))('has a GitHub workflow that passes actionlint', async () => {
  const actionlint = join(condaPackage('actionlint'), 'bin/actionlint');
  expect(await exec(actionlint, ['-'], { input: readFileSync(workflow) })).toMatchObject({
    status: 0,
    stdout: '',
  });
});

it('has every script that the workflow runs', () => {
  const used = [...readFileSync(workflow, 'utf8').matchAll(/npm run (\S+)/g)].map(([, name]) => name);
  expect(used).toContain('release');
  expect(Object.keys(JSON.parse(manifest()).scripts)).toEqual(expect.arrayContaining(used));
});

it('has a prepare script that leaves a checkout alone', async () => {
  const before = manifest();
  const result = await node([join(root, 'tooling/release/prepare.mjs')]);
  expect(result).toMatchObject({ status: 0, stdout: '', stderr: '' });
  expect(manifest()).toBe(before);
});
