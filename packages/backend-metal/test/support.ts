import { createBus, setup } from '@kernspan/core';
import { recordingSubscriber } from '@kernspan/testing';
import { lacks } from 'kernspan-test-support';
import { buildNative, toolchain } from 'kernspan-test-support/native';
import { beforeAll, onTestFinished } from 'vitest';
import { buildMetalStandIn, canBuildStandIn } from '../../../tooling/stand-ins/metal/build.mjs';
import { loadStandIn } from '../../../tooling/stand-ins/metal/index.cjs';
import { createObserver } from '../src';

export const noStandIn = lacks(toolchain && canBuildStandIn);

export async function build(sanitizer?) {
  const [standIn] = await Promise.all([
    buildMetalStandIn(sanitizer),
    buildNative('packages/backend-metal', { sanitizer }),
  ]);
  return standIn;
}

/** The stand-in, loaded into the test's own process. */
export const metal = {} as ReturnType<typeof loadStandIn>;

export function useStandIn() {
  beforeAll(async () => void Object.assign(metal, loadStandIn(await build())));
}

export function newQueue(label?) {
  const queue = metal.queue(label);
  onTestFinished(() => {
    metal.send(queue, 'hold:', 0n);
    metal.send(queue, 'release');
  });
  return queue;
}

export function heldQueue() {
  const queue = newQueue();
  metal.send(queue, 'hold:', 1n);
  return queue;
}

export function record({ bus = createBus(), backends = [] } = {}) {
  const recorder = recordingSubscriber();
  const warnings = [];
  const session = setup({ bus, subscribers: [recorder], backends, warn: (text) => warnings.push(text) });
  onTestFinished(() => session.finish({ abrupt: true }));
  const timings = () => recorder.ofType('task_timing').map((event) => event.timing);
  return { bus, recorder, session, warnings, timings };
}

/** An observer that reads times, with a bus and a sink of its own. */
export function observe(options = {}) {
  const recording = record({ bus: options.bus });
  const sunk = { commands: [], timings: [] };
  const sink = { command: (event) => sunk.commands.push(event), timing: (event) => sunk.timings.push(event) };
  const observer = createObserver({ timing: true, sink, ...options, bus: recording.bus });
  onTestFinished(() => observer.close());
  return { ...recording, observer, sunk };
}

/** How much a stand-in's counter grows from now. */
export function growthOf(counter) {
  const before = metal.count(counter);
  return () => metal.count(counter) - before;
}
