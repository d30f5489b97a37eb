import { type AvailableTiming, messageOf, type Profiler, type Timing, UNKNOWN_REASONS } from '@kernspan/core';
import { type ConformanceCase, demand } from './conformance';

/** What a backend supplies to have its profiling windows checked. */
export interface WindowTarget {
  readonly profiler: Profiler;
  /**
   * Submits `count` equal pieces of real work to the profiler's stream, each as a pass or launch of its own, and does
   * not wait for them. One piece should take longer than a step of the device's clock, and than its submission.
   */
  launch(count: number): unknown;
  /** Waits until that stream has nothing left to do. */
  drain(): unknown;
  /** The profiler of a second stream, queue or device. */
  readonly otherStream: Profiler;
  /** Called after each case. */
  close?(): unknown;
}

const MILLISECOND = 1e6;
const FEW = 32;
const MANY = 512;
const HOST_PAUSE_MS = 25;
const RESULT_TIMEOUT_MS = 60_000;
/** Other load only ever adds time, so an upper bound is judged by the best of this many readings. */
const READINGS = 3;

const ms = (nanoseconds: number) => `${(nanoseconds / MILLISECOND).toFixed(3)} ms`;
const pause = () => new Promise((resolve) => setTimeout(resolve, HOST_PAUSE_MS));
const duration = (timing: AvailableTiming) => timing.end - timing.start;

async function resultOf(pending: Promise<Timing>): Promise<Timing> {
  const timing = await new Promise<Timing>((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('A window never gave its result.')), RESULT_TIMEOUT_MS);
    pending.then(resolve, reject).finally(() => clearTimeout(timer));
  });
  if (timing.status === 'available') {
    demand(duration(timing) >= 0, `A window ran from ${timing.start} to ${timing.end}.`);
    demand(timing.clock && timing.resolution > 0, 'An available time must name its clock and its step.');
  } else {
    demand(
      UNKNOWN_REASONS.includes(timing.reason),
      `"${timing.reason}" is not a reason for an unknown time.`,
    );
  }
  return timing;
}

async function timeOfWork(pending: Promise<Timing>): Promise<number> {
  const timing = await resultOf(pending);
  if (timing.status === 'unknown') throw new Error(`A window round real work was unknown: ${timing.reason}.`);
  demand(duration(timing) > 0, 'A window round real work measured zero.');
  return duration(timing);
}

async function measure(target: WindowTarget, count: number, closer = target.profiler): Promise<number> {
  await target.drain();
  const window = target.profiler.start(`${count} launches`);
  await target.launch(count);
  return timeOfWork(closer.end(window));
}

async function demandGrowth(target: WindowTarget, closer: Profiler): Promise<void> {
  let few = Infinity;
  let many = Infinity;
  for (let reading = 0; reading < READINGS; reading++) {
    few = Math.min(few, await measure(target, FEW, closer));
    many = Math.min(many, await measure(target, MANY, closer));
  }
  demand(many > 4 * few, `${MANY} launches measured ${ms(many)}, not over four times ${FEW}'s ${ms(few)}.`);
}

async function demandEmpty(
  target: WindowTarget,
  before: () => unknown,
  inside: () => unknown,
): Promise<void> {
  let least = Infinity;
  for (let reading = 0; reading < READINGS && least >= MILLISECOND; reading++) {
    await target.drain();
    await before();
    const window = target.profiler.start('empty');
    await inside();
    const timing = await resultOf(target.profiler.end(window));
    if (timing.status === 'unknown') return;
    least = Math.min(least, duration(timing));
    demand(least > 0 || timing.belowResolution, 'A window with no work gave a zero, as if it were measured.');
  }
  demand(least < MILLISECOND, `A window with no work measured ${ms(least)}.`);
}

async function refusalOf(action: () => unknown): Promise<string> {
  try {
    await action();
    return '';
  } catch (error) {
    return messageOf(error);
  }
}

async function demandNesting(target: WindowTarget): Promise<void> {
  const { profiler } = target;
  if (!profiler.nesting) {
    const outer = profiler.start('outer');
    const refusal = await refusalOf(() => profiler.abandon(profiler.start('inner')));
    profiler.abandon(outer);
    return demand(refusal, 'The backend declares that it cannot nest windows, yet it opened a second one.');
  }
  for (let reading = 1; ; reading++) {
    await target.drain();
    const outerWindow = profiler.start('outer');
    const pending: Promise<Timing>[] = [];
    for (let index = 0; index < 4; index++) {
      const window = profiler.start(`inner ${index}`);
      await target.launch(FEW);
      pending.push(profiler.end(window));
    }
    const outer = await timeOfWork(profiler.end(outerWindow));
    const sum = (await Promise.all(pending.map(timeOfWork))).reduce((total, time) => total + time);
    const found = `The outer window measured ${ms(outer)}, and the four inside it ${ms(sum)}.`;
    demand(outer >= sum, found);
    if (outer < 2 * sum) return;
    demand(reading < READINGS, found);
  }
}

const nothing = () => {};

const RULES: Record<string, readonly [string, (target: WindowTarget) => Promise<void>]> = {
  empty: [
    'a window with no work measures under 1 ms or says that it did not measure',
    (target) => demandEmpty(target, nothing, nothing),
  ],
  backlog: [
    'a window with no work never reports the time to drain the queue',
    (target) => demandEmpty(target, () => target.launch(MANY), nothing),
  ],
  host_time: [
    'a window in which only the host is busy does not report host time',
    (target) => demandEmpty(target, nothing, pause),
  ],
  real_work: [
    'a window round real work measures a plausible time above zero, and hands back the value',
    async (target) => {
      const { value, timing } = await target.profiler.profile('work', async () => {
        await target.launch(FEW);
        return 'the value';
      });
      demand(value === 'the value', 'profile() did not hand back the value of its function.');
      const time = await timeOfWork(timing);
      demand(time < 5000 * MILLISECOND, `${FEW} modest launches measured ${ms(time)}.`);
    },
  ],
  growth: [
    'a window covers every pass and submission in it',
    (target) => demandGrowth(target, target.profiler),
  ],
  other_stream: [
    'a window closed from another stream measures the stream it was opened on',
    (target) => demandGrowth(target, target.otherStream),
  ],
  abandon: [
    'an abandoned window is gone, and the next one measures normally',
    async (target) => {
      const window = target.profiler.start('abandoned');
      await target.launch(1);
      target.profiler.abandon(window);
      const refusal = await refusalOf(() => target.profiler.end(window));
      demand(/not registered/.test(refusal), 'Ending an abandoned window must be a "not registered" error.');
      const time = await measure(target, FEW);
      demand(time < 5000 * MILLISECOND, `The window after an abandoned one measured ${ms(time)}.`);
    },
  ],
  nesting: ['windows nest if the backend declares it, and are refused if not', demandNesting],
};

/** The contract of profiling windows. `open` is called once for each case. */
export function windowConformance(open: () => WindowTarget | Promise<WindowTarget>): ConformanceCase[] {
  return Object.entries(RULES).map(([id, [name, check]]) => ({
    id,
    name,
    async run() {
      const target = await open();
      try {
        // A kernel's first use may compile it.
        await target.launch(1);
        await target.drain();
        await check(target);
        await target.drain();
      } finally {
        await target.close?.();
      }
    },
  }));
}
