import { type Backend, createBus, setup } from '@kernspan/core';
import { recordingSubscriber } from '@kernspan/testing';
import { exec, project } from 'kernspan-test-support';
import { buildNative, sanitizerEnv } from 'kernspan-test-support/native';
import { expect, test } from 'vitest';
import hip from '../src';
import { buildProgram, hipEnv, INTERPOSER, noHip, PACKAGE, runScenarios } from './support';

test.skipIf(noHip).each(['address', 'thread'])(
  'the addon is clean under the %s sanitizer',
  async (sanitizer) => {
    await buildNative(PACKAGE, { sanitizer });
    // The windows' growth checks would only repeat the same paths, slowly.
    const failures = runScenarios(['faults', 'streams', 'descriptor'], {
      ...(await hipEnv()),
      ...sanitizerEnv(sanitizer),
    });
    expect(Object.entries(failures).filter(([, failure]) => failure)).toEqual([]);
  },
  400_000,
);

test.skipIf(noHip).each(['address', 'thread'])(
  'the interposer is clean under the %s sanitizer',
  async (sanitizer) => {
    const built = await buildNative(PACKAGE, { sanitizer });
    const program = await buildProgram(sanitizer);
    const recorder = recordingSubscriber();
    const env: Record<string, string> = {};
    const launching: Backend = {
      name: 'hip',
      apiVersion: 1,
      init: ({ bus }) =>
        hip.launch?.({ bus, env, directory: project(), options: { interpose: true, bufferMiB: 4 } }),
    };
    const session = setup({ bus: createBus(), subscribers: [recorder], backends: [launching] });
    // The stand-in keeps its memory, and the sanitizer's runtime comes with the program.
    Object.assign(env, {
      LD_PRELOAD: built[INTERPOSER],
      ASAN_OPTIONS: 'detect_leaks=0:verify_asan_link_order=0',
      TSAN_OPTIONS: 'atexit_sleep_ms=0',
    });
    // ThreadSanitizer cannot follow threads that start after a fork.
    for (const mode of ['every-call', 'threads', 'reset', ...(sanitizer === 'address' ? ['forks'] : [])]) {
      expect(await exec(program, [mode], { env })).toMatchObject({ status: 7, stderr: '' });
    }
    await session.finish();
    expect(recorder.ofType('task_timing').length).toBeGreaterThan(1200);
  },
  400_000,
);
