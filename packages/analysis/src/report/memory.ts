import type { CounterEvent } from '@kernspan/core';
import { entryOf } from './bounded';
import type { Memory, MemoryGroup } from './types';

const MAX_GROUPS = 2048;
const MAX_STEPS = 1024;
export const NO_LABEL = '(no label)';

export interface GroupHistory {
  readonly group: MemoryGroup;
  /** How often it reached a new peak with device work submitted since the one before. */
  rises: number;
  /** How many device tasks had been submitted at the latest rise. */
  roseAfter: number;
}

function createHistory(label: string, kind: MemoryGroup['kind'], site: MemoryGroup['site']): GroupHistory {
  const group = { label, kind, site, created: 0, freed: 0, peakBytes: 0, leftoverBytes: 0 };
  return { group, rises: 0, roseAfter: 0 };
}

/** Live device memory: in all over time, and by label and site. */
export class MemoryUse {
  /** Device tasks so far. Growth counts only while they keep coming, so loading a model is no leak. */
  submitted = 0;
  private readonly live = new Map<number, Record<MemoryGroup['kind'], number>>();
  private readonly histories = new Map<string, GroupHistory>();
  private readonly others = {
    buffer: createHistory('(other labels)', 'buffer', null),
    texture: createHistory('(other labels)', 'texture', null),
  };
  private bytes = 0;
  private peak = 0;
  private leftOnDestroyed = 0;
  private curve: Memory['curve'] = [];
  private changesPerStep = 1;
  private changesInStep = Infinity;

  /** A change before the selected range still counts towards what is live within it. */
  add(event: CounterEvent, selected: boolean): void {
    if (event.name !== 'buffer_bytes' && event.name !== 'texture_bytes') return;
    const kind = event.name === 'buffer_bytes' ? 'buffer' : 'texture';
    const live = entryOf(this.live, event.queueId, 2 ** 16, () => ({ buffer: 0, texture: 0 }));
    if (!live) return;
    const delta = event.value - live[kind];
    live[kind] = event.value;
    this.change(event.time, delta, selected);
    this.addToGroup(event, kind, selected);
  }

  /** A destroyed device holds nothing, though the program never freed it. */
  release(queueId: number, time: number, selected: boolean): void {
    const { buffer = 0, texture = 0 } = this.live.get(queueId) ?? {};
    this.live.delete(queueId);
    this.leftOnDestroyed += buffer + texture;
    if (buffer + texture) this.change(time, -buffer - texture, selected);
  }

  groups(): GroupHistory[] {
    return [...this.histories.values(), ...Object.values(this.others)]
      .filter(({ group }) => group.peakBytes)
      .sort((a, b) => b.group.peakBytes - a.group.peakBytes);
  }

  result(): Memory | null {
    if (!this.peak) return null;
    return {
      peakBytes: this.peak,
      leftoverBytes: this.bytes + this.leftOnDestroyed,
      groups: this.groups().map(({ group }) => ({ ...group })),
      curve: this.curve.map((step) => ({ ...step })),
    };
  }

  private addToGroup({ attributes, site }: CounterEvent, kind: MemoryGroup['kind'], selected: boolean): void {
    const delta = attributes?.delta;
    if (typeof delta !== 'number') return;
    const label = String(attributes?.label || NO_LABEL);
    const pattern = label.replace(/\d+/g, '#');
    const history =
      entryOf(this.histories, `${kind} ${site?.id} ${pattern}`, MAX_GROUPS, () =>
        createHistory(label, kind, site ?? null),
      ) ?? this.others[kind];
    const { group } = history;
    if (group.label !== label && history !== this.others[kind]) group.label = pattern;
    const before = group.leftoverBytes;
    group.leftoverBytes = Math.max(0, before + delta);
    if (!selected) {
      group.peakBytes = group.leftoverBytes;
      return;
    }
    if (delta < 0) group.freed++;
    else group.created++;
    if (group.leftoverBytes <= group.peakBytes) return;
    group.peakBytes = group.leftoverBytes;
    if (this.submitted > history.roseAfter) history.rises++;
    history.roseAfter = this.submitted;
  }

  private change(time: number, delta: number, selected: boolean): void {
    this.bytes += delta;
    const { bytes } = this;
    this.peak = selected ? Math.max(this.peak, bytes) : bytes;
    if (!selected) return;
    const last = this.curve.at(-1);
    // Processes interleave, and the curve must not run backwards.
    const timeNs = Math.max(time, last?.timeNs ?? time);
    if (last && this.changesInStep++ < this.changesPerStep) {
      Object.assign(last, { timeNs, bytes, peakBytes: Math.max(last.peakBytes, bytes) });
      return;
    }
    if (this.curve.length === MAX_STEPS) this.halve();
    this.curve.push({ timeNs, bytes, peakBytes: bytes });
    this.changesInStep = 1;
  }

  private halve(): void {
    this.changesPerStep *= 2;
    this.curve = this.curve.flatMap((step, index, steps) =>
      index % 2 ? { ...step, peakBytes: Math.max(step.peakBytes, steps[index - 1]?.peakBytes ?? 0) } : [],
    );
  }
}
