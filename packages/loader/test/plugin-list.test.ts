import { KernspanError } from '@kernspan/core';
import fc from 'fast-check';
import { fuzzing } from 'kernspan-test-support/fuzz';
import { expect, test } from 'vitest';
import { formatPluginList, parsePluginList, resolvePlugins } from '../src';

const catalog = { subscriber: { console() {}, json() {} }, backend: { webgpu() {} }, defaultBackends: '' };
const resolve = (text, role = 'subscriber') =>
  formatPluginList(resolvePlugins(parsePluginList(text), role, catalog));

test('values are percent-decoded, and + is literal', () => {
  expect(parsePluginList('json?path=a+b%2Cc%20d=e?.json&gzip, ./mine.mjs?top=5')).toEqual([
    { name: 'json', options: { path: 'a+b,c d=e?.json', gzip: '' } },
    { name: './mine.mjs', options: { top: '5' } },
  ]);
});

test.each([
  [' JSON , ,Console,json,, @kernspan/subscriber-json', 'json,console'],
  ['console,json,console?live=1', 'console?live=1,json'],
  ['json?path=a&gzip=1,json?gzip=1&path=a', 'json?path=a&gzip=1'],
  ['json?path=a,json?path=b', 'json?path=a,json?path=b'],
])('spaces, empty entries, repeats and letter case do not matter: %s', (text, expected) => {
  expect(resolve(text)).toBe(expected);
});

test('a backend runs once, with all its options', () => {
  expect(resolve('webgpu?a=1&b=1,WebGPU?b=2', 'backend')).toBe('webgpu?a=1&b=2');
});

test.each([
  ['jsno', 'Did you mean "json"?'],
  ['constructor', 'There is no subscriber "constructor"'],
  ['fs', 'There is no subscriber "fs"'],
  ['webgpu', '"webgpu" is a backend, not a subscriber'],
  ['./absent.mjs', 'there is no module at'],
  ['json?path=100%', 'Write "%" as %25'],
  ['?path=a', 'has options but no name'],
])('%s is refused with its cause', (text, message) => {
  expect(() => resolve(text)).toThrow(message);
});

test('an error never repeats a value, which may be a secret', () => {
  for (const text of ['otlp?headers=a=1,key=SECRET', 'otlp?headers=SECRET%']) {
    expect(() => resolve(text)).toThrow(/^(?!.*SECRET)/);
  }
});

test('any list survives being written and read', () => {
  const text = fc.string({ unit: 'grapheme' });
  const word = fc.string({ unit: 'grapheme', minLength: 1 });
  const specs = fc.array(fc.record({ name: word, options: fc.dictionary(word, text) }));
  fc.assert(
    fc.property(specs, (list) => void expect(parsePluginList(formatPluginList(list))).toEqual(list)),
    { seed: 3 },
  );
});

test('fuzz: any text gives a list or a clear error', () => {
  const pieces = [
    'json',
    'file:',
    '//',
    './',
    '#',
    '@',
    '?',
    '&',
    '=',
    ',',
    '%',
    '%2',
    '%00',
    ' ',
    '\0',
    '__proto__',
    'node:',
  ];
  const clear = (parts) => {
    try {
      expect(resolve(parts.join(''))).toBeTypeOf('string');
    } catch (error) {
      expect(error).toBeInstanceOf(KernspanError);
    }
  };
  fc.assert(fc.property(fc.array(fc.constantFrom(...pieces)), clear), fuzzing(2000));
});
