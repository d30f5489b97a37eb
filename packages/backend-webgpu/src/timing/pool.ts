import { unobserved } from '../patch';
import { guarded } from './guard';
import { type Probe, QueryPage } from './probe';

/** Dawn's cost for each pass grows with the set's size, so the one set that most programs need is small. */
const FIRST_QUERIES = 512;
const QUERIES = 4096;
/** Metal refuses more on one device, the program's included. */
const MAX_LIVE_SETS = 32;
/** Passes that stay unsubmitted while this many others are submitted have probably been abandoned. */
const PATIENCE = 2048;

/**
 * Hands out queries in rotation. A query needs no owner, because two passes can share one as long as it is
 * resolved between their submits, so encoders that are never submitted cost nothing.
 */
export class QueryPool {
  private pages: QueryPage[] = [];
  private page: QueryPage | undefined;
  private next = 0;
  private submitted = 0;
  private programSets = 0;
  private mayOpen = true;

  constructor(private readonly device: GPUDevice) {}

  /** Makes the first set and checks it before use: an invalid one would invalidate the program's encoders. */
  async open(): Promise<void> {
    if (!this.mayOpen) return;
    this.mayOpen = false;
    let page: QueryPage | undefined;
    const valid = await guarded(this.device, () => {
      page = this.create(FIRST_QUERIES);
    });
    if (valid && page) this.pages.push(page);
    else page?.querySet.destroy();
  }

  reserve(probe: Probe): GPUComputePassTimestampWrites | undefined {
    if (!this.page || this.next === this.page.count) this.turnPage();
    const { page } = this;
    if (!page) return undefined;
    page.held++;
    probe.page = page;
    probe.begin = this.next++;
    probe.end = this.next++;
    return {
      querySet: page.querySet,
      beginningOfPassWriteIndex: probe.begin,
      endOfPassWriteIndex: probe.end,
    };
  }

  release(page: QueryPage): void {
    page.held--;
    this.submitted++;
  }

  /** Whether the program's next query set could be refused because of ours. */
  get crowding(): boolean {
    return this.programSets < MAX_LIVE_SETS && this.programSets + this.pages.length >= MAX_LIVE_SETS;
  }

  countProgramSets(change: number): void {
    this.programSets += change;
    if (this.pages.length === 0) this.mayOpen = true;
  }

  /** Destroys idle sets, newest first, until `keep` are left. */
  shrink(keep = this.pages.length - 1): void {
    for (let index = this.pages.length - 1; index >= 0 && this.pages.length > keep; index--) {
      const page = this.pages[index] as QueryPage;
      if (page.held || page.unresolved.length) continue;
      this.pages.splice(index, 1);
      if (page === this.page) this.page = undefined;
      unobserved(() => page.querySet.destroy());
    }
  }

  private create(count: number): QueryPage {
    const querySet = this.device.createQuerySet({ label: 'kernspan', type: 'timestamp', count });
    return new QueryPage(querySet, count, false);
  }

  private turnPage(): void {
    const { pages } = this;
    if (this.page) this.page.filledAt = this.submitted;
    this.next = 0;
    this.page = pages.find((page) => !page.held || this.submitted - page.filledAt >= PATIENCE);
    if (this.page) return;
    if (pages.length === 0) return void this.open();
    if (pages.length + this.programSets < MAX_LIVE_SETS) {
      void guarded(this.device, () => pages.unshift(this.create(QUERIES)));
    }
    // The new set, or else the one that has gone unused for longest.
    this.page = pages.shift() as QueryPage;
    pages.push(this.page);
  }
}
