import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createBus, EVENT_TYPES, setup } from '@kernspan/core';
import { findProgram, root } from 'kernspan-test-support';
import { afterAll, beforeAll } from 'vitest';

export const compiler = process.platform === 'linux' && findProgram('c++');

/** A bus whose events and warnings are kept. */
export function recordedBus() {
  const bus = createBus();
  const events = [];
  const warnings = [];
  const init = ({ on }) => {
    for (const type of EVENT_TYPES) on(type, (event) => events.push(event));
  };
  setup({
    bus,
    subscribers: [{ name: 'recorder', apiVersion: 1, init }],
    warn: (text) => warnings.push(text),
  });
  return { bus, events, warnings, of: (type) => events.filter((event) => event.type === type) };
}

/** The path that the fixture program has once the suite starts. */
export function compiledProgram() {
  const folder = mkdtempSync(join(tmpdir(), 'kernspan-test-'));
  const program = join(folder, 'program');
  const agent = join(root, 'packages/native-agent');
  const flags = ['-std=c++17', '-Wall', '-Wextra', '-Werror', '-pthread', '-D_GLIBCXX_ASSERTIONS'];
  beforeAll(() => {
    execFileSync(compiler, [
      ...flags,
      `-I${agent}/include`,
      `${agent}/test/fixtures/program.cpp`,
      '-o',
      program,
    ]);
  });
  afterAll(() => rmSync(folder, { recursive: true }));
  return program;
}
