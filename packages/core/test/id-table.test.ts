import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IdTable } from '../src/wire/id-table';

test('the table of open tasks behaves as a Map does, also when IDs share a slot', () => {
  const ids = fc.tuple(fc.nat(2), fc.constantFrom(0, 8192, 16_384, 2 ** 40)).map(([low, high]) => low + high);
  const property = fc.property(fc.array(fc.tuple(fc.boolean(), ids), { size: 'medium' }), (steps) => {
    const [table, map] = [new IdTable(), new Map()];
    for (const [adding, id] of steps) {
      expect(table.get(id)).toBe(map.get(id));
      if (!adding) expect(table.delete(id)).toBe(map.delete(id));
      else if (!map.has(id)) table.add(map.set(id, { id }).get(id));
    }
    expect(table.ids()).toEqual([...map.keys()].sort((a, b) => a - b));
  });
  fc.assert(property, { seed: 1 });
});
