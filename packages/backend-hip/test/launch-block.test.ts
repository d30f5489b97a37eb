import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LaunchBlock } from '../src/launch-block';

const size = { minLength: 1, maxLength: 4 };
const value = fc.oneof(
  fc.int8Array(size),
  fc.uint16Array(size),
  fc.int32Array(size),
  fc.float32Array(size),
  fc.float64Array(size),
  fc.bigUint64Array(size),
  fc.uint8Array({ minLength: 2 }).map((bytes) => Buffer.from(bytes).subarray(1)),
);

const bytesOf = (view: ArrayBufferView) => [...new Uint8Array(view.buffer, view.byteOffset, view.byteLength)];

test("each argument's offset leads to its own bytes, aligned", () => {
  const block = new LaunchBlock(1n);
  const words = new Uint32Array(block.bytes.buffer, 32);
  const packsFaithfully = (values: ArrayBufferView[]) => {
    block.begin([1, 2, 3], [4, 5, 6], 7);
    for (const each of values) block.add(each);
    expect([...words.subarray(0, 8)]).toEqual([1, 2, 3, 4, 5, 6, 7, values.length]);
    values.forEach((each, index) => {
      const at = words[8 + index];
      expect([at % 8, bytesOf(block.bytes.subarray(at, at + each.byteLength))]).toEqual([0, bytesOf(each)]);
    });
  };
  fc.assert(fc.property(fc.array(value, { maxLength: 20 }), packsFaithfully), { seed: 1 });
});

test('too many arguments, or too many bytes, are refused', () => {
  const block = new LaunchBlock(1n);
  for (const values of [Array(121).fill(Int8Array.of(1)), [new Uint8Array(4097)]]) {
    block.begin([1, 1, 1], [1, 1, 1], 0);
    expect(() => values.map((each) => block.add(each))).toThrow('at most 120 arguments and 4096 bytes');
  }
});
