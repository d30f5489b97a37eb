/** The entry for `key`, made if there is room for it. */
export function entryOf<Key, Value>(
  map: Map<Key, Value>,
  key: Key,
  limit: number,
  create: () => Value,
): Value | undefined {
  let value = map.get(key);
  if (value === undefined && map.size < limit) {
    value = create();
    map.set(key, value);
  }
  return value;
}
