import type { Site, SourceLocation } from './events';
import { stableHash } from './text';

const MAX_SITES = 65_536;

export interface SiteEntry {
  readonly site: Site;
  visits: number;
}

export class SiteTable {
  private readonly byIdentity = new WeakMap<SourceLocation, SiteEntry>();
  private readonly byKey = new Map<string, SiteEntry>();

  find(location: SourceLocation): SiteEntry {
    return this.byIdentity.get(location) ?? this.add(location);
  }

  private add(location: SourceLocation): SiteEntry {
    const { file, line, column } = location;
    const key = `${file}\n${location.function}\n${line}\n${column}`;
    let entry = this.byKey.get(key);
    if (!entry) {
      entry = { site: { id: stableHash(key), file, function: location.function, line, column }, visits: 0 };
      // Past the limit a site keeps its ID, but its visits are numbered for each location object.
      if (this.byKey.size < MAX_SITES) this.byKey.set(key, entry);
    }
    this.byIdentity.set(location, entry);
    return entry;
  }
}
