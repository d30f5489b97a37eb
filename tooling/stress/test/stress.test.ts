import { node, root } from 'kernspan-test-support';
import { expect, test } from 'vitest';

// The WebGPU and fuzz scenarios have their short forms among their packages' tests.
test.each(['tasks', 'names', 'queues', 'processes', 'kills'])(
  'the short form of the %s stress',
  async (scenario) => {
    const result = await node(['tooling/stress/main.mjs', '--short', scenario], { cwd: root });
    expect(result.stdout).not.toContain('FAILED');
    expect(result).toMatchObject({ status: 0, stdout: expect.stringMatching(/timed|files open/) });
  },
);
