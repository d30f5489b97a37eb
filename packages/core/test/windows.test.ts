import { expect, test } from 'vitest';
import { createProfiler } from '../src';
import { timed } from './helpers';

function profiler(nesting, length = 7) {
  const discarded = [];
  const open = (name) => ({ close: async () => timed(0, length), discard: () => discarded.push(name) });
  return { ...createProfiler({ nesting, open }), discarded };
}

test("profile hands back the function's value beside the timing, awaited or not", async () => {
  const { profile } = profiler(true);
  expect(profile('sync', () => 42).value).toBe(42);
  const { value, timing } = await profile('async', async () => 43);
  expect([value, (await timing).end]).toEqual([43, 7]);
});

test('a function that fails abandons its window', async () => {
  const { profile, discarded } = profiler(false);
  expect(() => profile('a', () => JSON.parse('{'))).toThrow(SyntaxError);
  await expect(profile('b', () => Promise.reject(new Error('mine')))).rejects.toThrow('mine');
  expect(discarded).toEqual(['a', 'b']);
});

test('a window can be ended once, by any profiler, and measures where it was opened', async () => {
  const [mine, other] = [profiler(false, 7), profiler(false, 99)];
  const window = mine.start('w');
  expect(() => mine.start('inner')).toThrow('cannot nest');
  expect((await other.end(window)).end).toBe(7);
  expect(() => mine.end(window)).toThrow('not registered');
  expect(mine.start('next').name).toBe('next');
});
