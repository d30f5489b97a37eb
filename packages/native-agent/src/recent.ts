/** A map that keeps at least the `limit` entries that were last set or found, and at most twice as many. */
export class Recent<Key, Value> {
  private newer = new Map<Key, Value>();
  private older = new Map<Key, Value>();

  constructor(private readonly limit: number) {}

  set(key: Key, value: Value): void {
    if (this.newer.size >= this.limit) [this.older, this.newer] = [this.newer, new Map()];
    this.newer.set(key, value);
  }

  get(key: Key): Value | undefined {
    const newer = this.newer.get(key);
    if (newer !== undefined) return newer;
    const older = this.older.get(key);
    if (older !== undefined) this.set(key, older);
    return older;
  }
}
