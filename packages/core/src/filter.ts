import { KernspanError } from './errors';
import { TASK_KINDS, type TaskKind } from './events';
import { suggest } from './text';

export type TaskFilter = (name: string, kind: TaskKind) => boolean;

// No regular expression: one made from `*a*a*a*…` can backtrack for minutes.
function matchesGlob(parts: readonly string[], name: string): boolean {
  const first = parts[0] as string;
  if (parts.length === 1) return name === first;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (let index = 1; index < parts.length - 1; index++) {
    const part = parts[index] as string;
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  const last = parts[parts.length - 1] as string;
  return name.length - last.length >= position && name.endsWith(last);
}

/** Parses `matmul*,kind:copy,!*warmup*`. A task passes if it matches a name, a kind and no `!` entry. */
export function parseFilter(text: string): TaskFilter {
  const names: TaskFilter[] = [];
  const kinds: TaskFilter[] = [];
  const excluded: TaskFilter[] = [];
  for (const entry of text.split(',').map((part) => part.trim())) {
    const negated = entry.startsWith('!');
    const pattern = negated ? entry.slice(1) : entry;
    if (pattern.startsWith('kind:')) {
      const wanted = pattern.slice(5) as TaskKind;
      if (!TASK_KINDS.includes(wanted)) {
        throw new KernspanError(
          `The filter names an unknown kind, "${wanted}". ${suggest(wanted, TASK_KINDS)}`,
        );
      }
      (negated ? excluded : kinds).push((_, kind) => kind === wanted);
    } else if (pattern) {
      const parts = pattern.split('*');
      (negated ? excluded : names).push((name) => matchesGlob(parts, name));
    }
  }
  return (name, kind) => {
    const matches = (filter: TaskFilter) => filter(name, kind);
    const passes = (filters: TaskFilter[]) => filters.length === 0 || filters.some(matches);
    return passes(names) && passes(kinds) && !excluded.some(matches);
  };
}
