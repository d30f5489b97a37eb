import { stableHash } from '@kernspan/core';

const MAX_ENTRIES = 65_536;
/** How many labels that differ only in their numbers one kernel keeps, before the numbers count as a counter. */
const MAX_VARIANTS = 4;

const NAMED_COUNTER = /(?<![a-z])((?:frame|iter|iteration|tick|epoch)[\s_:=#([-]*|step[\s_:=#([-]+)\d+/gi;
const PLACEHOLDER = /^\s*(undefined|null|unlabell?ed|unnamed|\[object Object\])?\s*$/i;

export const hashOf = (text: string): string => stableHash(text).toString(16).padStart(14, '0');

/** The label, or '' if it says nothing. */
export const meaningful = (label: unknown): string => (PLACEHOLDER.test(`${label}`) ? '' : `${label}`);

/** "frame 12" becomes "frame *". */
export const withoutCounter = (label: string): string => label.replace(NAMED_COUNTER, '$1*');

/** Chooses row names, so that different kernels never share one and a counter in a label does not make many. */
export class Names {
  private readonly owners = new Map<string, string>();
  private readonly variants = new Map<string, string[]>();

  /** `hash` identifies the work. `detail` tells it from other work with the same label; by default the hash does. */
  claim(label: string, hash: string, detail?: string): string {
    const name = this.fold(label, hash);
    const tagged = `${name} #${hash.slice(-6)}`;
    const choices = [name, detail && detail !== name ? `${name} (${detail})` : tagged, tagged];
    return choices.find((choice) => this.take(choice, hash)) ?? `${name} #${hash}`;
  }

  private take(name: string, hash: string): boolean {
    if (!this.owners.has(name) && this.owners.size < MAX_ENTRIES) this.owners.set(name, hash);
    return this.owners.get(name) === hash;
  }

  private fold(label: string, hash: string): string {
    const pattern = label.replace(/\d+/g, '*');
    if (pattern === label) return label;
    const seen = this.variants.get(hash + pattern) ?? [];
    if (seen.includes(label)) return label;
    if (seen.length < MAX_VARIANTS && this.variants.size < MAX_ENTRIES) {
      this.variants.set(hash + pattern, [...seen, label]);
      return label;
    }
    // Numbers that never changed are part of the name, as in "conv3x3 17".
    const earlier = seen.map((other) => other.match(/\d+/g));
    let index = -1;
    return label.replace(/\d+/g, (digits) => {
      index++;
      return earlier.some((numbers) => numbers?.[index] !== earlier[0]?.[index]) ||
        digits !== earlier[0]?.[index]
        ? '*'
        : digits;
    });
  }
}
