/** Makes text safe for a terminal: control and direction-changing characters become visible escapes. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The message of anything that can be thrown. */
export function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Error | undefined)?.message ?? thrown);
  } catch {
    return 'an unprintable value';
  }
}

/** A 53-bit hash that is the same in every run. Written here because core may not import `node:crypto`. */
export function stableHash(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x1b873593;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ code, 0x5bd1e995);
    high ^= high >>> 15;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const above = row as [number, ...number[]];
    row = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const substitution = (above[j] as number) + (from[i] === to[j] ? 0 : 1);
      row.push(Math.min(substitution, (above[j + 1] as number) + 1, (row[j] as number) + 1));
    }
  }
  return row[to.length] as number;
}

/** The end of an error message about a wrong name: the nearest choice, if one is near, and all of them. */
export function suggest(wrong: string, choices: readonly string[]): string {
  if (choices.length === 0) return 'There are none to choose from.';
  const distance = (choice: string) => editDistance(wrong.slice(0, 64).toLowerCase(), choice.toLowerCase());
  const nearest = choices.reduce((best, choice) => (distance(choice) < distance(best) ? choice : best));
  const guess = distance(nearest) <= Math.max(2, nearest.length / 2) ? `Did you mean "${nearest}"? ` : '';
  return `${guess}Choices: ${choices.join(', ')}.`;
}
