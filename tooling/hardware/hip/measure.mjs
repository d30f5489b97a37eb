// The backend's times and cost, beside those of bare events from C++ in the same process, in alternating rounds.
import assert from 'node:assert/strict';
import { createStream } from '@kernspan/backend-hip';
import { setup } from '@kernspan/core';
import * as driver from '../../../packages/backend-hip/test/fixtures/driver.mjs';
import { interleave, median, printCosts, printRatio, quantile } from '../../bench/harness.mjs';

const spread = (values) =>
  `${median(values).toFixed(2)} (${quantile(values, 0.25).toFixed(2)} to ${quantile(values, 0.75).toFixed(2)})`;

function verdict(met, text) {
  console.log(`${met ? 'ok  ' : 'MISS'} ${text}`);
  if (!met) process.exitCode = 1;
}

let onTiming = () => {};
const { bus } = setup({
  subscribers: [
    {
      name: 'listener',
      apiVersion: 1,
      init: ({ on }) => on('task_timing', ({ timing }) => onTiming(timing)),
    },
  ],
});
driver.use(0);
const stream = createStream();
const kernel = stream.compile(driver.SPIN, 'spin');

function bare(microseconds, count, paired, milliseconds = 0) {
  const args = [
    driver.library,
    stream.handle,
    kernel.address,
    microseconds,
    count,
    Number(paired),
    milliseconds,
  ];
  assert.equal(BigInt.asIntN(32, driver.call(process.env.TEST_BARE, 'launchBare', ...args)), 0n);
}

function launch(microseconds, count) {
  const options = { grid: 1, block: 1, args: [Int32Array.of(microseconds)] };
  for (let index = 0; index < count; index++) stream.launch(kernel, options);
}

async function compareTimes(microseconds, count) {
  const [ours, theirs, uncertainties] = [[], [], []];
  onTiming = ({ start, end, uncertainty }) => {
    ours.push((end - start) / 1e3);
    uncertainties.push(uncertainty / 1e3);
  };
  for (let round = 0; round < 200 / count; round++) {
    const milliseconds = new Float32Array(count);
    bare(microseconds, count, true, milliseconds);
    theirs.push(...[...milliseconds].map((value) => value * 1e3));
    launch(microseconds, count);
    await stream.synchronize();
  }
  onTiming = () => {};
  const text = `a ${microseconds} µs kernel, ${count} at a time: ${spread(ours)} µs traced, ${spread(theirs)} by the driver's events; placed within ${median(uncertainties).toFixed(1)} µs`;
  if (microseconds > 0) verdict(Math.abs(median(ours) / median(theirs) - 1) <= 0.01, text);
  else console.log(`     ${text}`);
}

/** `whole` also counts the wait for the device, and reading and publishing every time. */
async function compareCosts(count, rounds, whole) {
  const results = whole ? new Float32Array(count) : 0;
  const ways = {
    'C++ launch': () => bare(0, count, false),
    'C++ launch with an event pair': () => bare(0, count, true),
    ...(whole && { 'C++ launch with an event pair, read': () => bare(0, count, true, results) }),
    'launch, tracing paused': () => {
      bus.pause();
      launch(0, count);
      bus.resume();
    },
    'traced launch': () => launch(0, count),
    'run() round nothing': () => {
      for (let index = 0; index < count; index++) stream.run('empty', () => {});
    },
  };
  const timed = (way) => async () => {
    const began = bus.now();
    way();
    const submitted = bus.now();
    await stream.synchronize();
    return ((whole ? bus.now() : submitted) - began) / count / 1e3;
  };
  const variants = Object.fromEntries(Object.entries(ways).map(([name, way]) => [name, timed(way)]));
  const costs = await interleave(variants, { rounds, warmUp: 3 });
  console.log(`${count} launches, ${whole ? 'until every time is published' : 'submission only'}:`);
  printCosts(costs, 'µs');
  const pair = costs['C++ launch with an event pair'];
  if (printRatio('traced to a bare event pair', costs['traced launch'], pair, { atMost: 1.5 }) > 1.5)
    process.exitCode = 1;
}

await compareTimes(1000, 20);
await compareTimes(1000, 1);
await compareTimes(0, 20);
await compareCosts(10_000, 9, true);
await compareCosts(200, 101, false);
const { timed, total } = bus.status().tasks;
verdict(timed === total, `${timed} of ${total} tasks were timed`);
