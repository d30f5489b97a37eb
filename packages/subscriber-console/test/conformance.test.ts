import fs from 'node:fs';
import { subscriberConformance } from '@kernspan/testing';
import { afterEach, beforeEach, test, vi } from 'vitest';
import subscriber from '../src';

let printed = '';

beforeEach(() => {
  printed = '';
  const { writeSync } = fs;
  vi.spyOn(fs, 'writeSync').mockImplementation((descriptor, bytes, ...rest) => {
    if (descriptor !== 2) return writeSync(descriptor, bytes, ...rest);
    printed += Buffer.from(bytes);
    return bytes.length;
  });
});

afterEach(() => vi.restoreAllMocks());

function readBack() {
  const books = printed.replace(/\s+/g, ' ').replaceAll(',', '');
  const [, timed, unknown, dropped] = /on the device: (\d+) timed (\d+) unknown .*?(\d+) dropped\b/
    .exec(books)
    .map(Number);
  return { timed, unknown, dropped };
}

for (const { name, run } of subscriberConformance(subscriber, { readBack })) test(name, run);
