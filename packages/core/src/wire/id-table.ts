const SLOTS = 8192;

/**
 * A map for IDs that count upwards and are soon deleted. A `Map` would be rebuilt again and again, and V8's discarded
 * tables keep their entries alive into the old heap: that cost 100 MB.
 */
export class IdTable<Entry extends { readonly id: number }> {
  private readonly slots = Array<Entry | undefined>(SLOTS).fill(undefined);
  /** Entries that were still there when their slot was needed. */
  private readonly displaced = new Map<number, Entry>();

  get(id: number): Entry | undefined {
    const entry = this.slots[id & (SLOTS - 1)];
    return entry?.id === id ? entry : this.displaced.get(id);
  }

  /** Its ID must not be in the table. */
  add(entry: Entry): void {
    const slot = entry.id & (SLOTS - 1);
    const earlier = this.slots[slot];
    if (earlier) this.displaced.set(earlier.id, earlier);
    this.slots[slot] = entry;
  }

  delete(id: number): boolean {
    const slot = id & (SLOTS - 1);
    if (this.slots[slot]?.id !== id) return this.displaced.delete(id);
    this.slots[slot] = undefined;
    return true;
  }

  /** In rising order. */
  ids(): number[] {
    const entries = [...this.displaced.values(), ...this.slots];
    return entries.flatMap((entry) => (entry ? [entry.id] : [])).sort((a, b) => a - b);
  }
}
