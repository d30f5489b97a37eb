import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cli, exec, project, root } from 'kernspan-test-support';
import { expect, test } from 'vitest';

function blocks(page, language) {
  const fenced = page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'));
  return [...fenced].map(([, text]) => text);
}

// A `js` block is a file, named in its first line. A `console` block holds commands, each with part of its output.
test.each(['writing-a-subscriber', 'writing-a-backend'])(
  'the samples of %s do what it says',
  async (name) => {
    const page = readFileSync(join(root, 'docs', `${name}.md`), 'utf8');
    const cwd = project(
      Object.fromEntries(blocks(page, 'js').map((text) => [/^\/\/ (\S+)\n/.exec(text)[1], text])),
    );
    const steps = blocks(page, 'console').flatMap((text) => text.split(/^\$ /m).slice(1));
    expect(steps).toHaveLength(3);
    for (const step of steps) {
      const [command, ...expected] = step.trim().split('\n');
      const script = `kernspan() { node "$CLI" "$@"; }; ${command} 2>&1`;
      const { status, stdout } = await exec('sh', ['-c', script], { cwd, env: { CLI: cli } });
      expect(status, stdout).toBe(0);
      for (const line of expected) expect(stdout).toContain(line);
    }
  },
);
