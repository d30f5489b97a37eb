import { KernspanError, suggest } from '@kernspan/core';

/** Reads variables as OpenTelemetry specifies: the first that is set wins, and an empty one is not set. */
export class Environment {
  constructor(private readonly variables: Readonly<Record<string, string | undefined>>) {}

  find(...names: string[]): { name: string; value: string } | undefined {
    for (const name of names) {
      const value = this.variables[name]?.trim();
      if (value) return { name, value };
    }
    return undefined;
  }

  text(...names: string[]): string | undefined {
    return this.find(...names)?.value;
  }

  choice<Choice extends string>(choices: readonly Choice[], ...names: string[]): Choice | undefined {
    const found = this.find(...names);
    const choice = choices.find((candidate) => candidate === found?.value.toLowerCase());
    if (!found || choice) return choice;
    throw new KernspanError(`${found.name} cannot be "${found.value}". ${suggest(found.value, choices)}`);
  }

  number(min: number, max: number, ...names: string[]): number | undefined {
    const found = this.find(...names);
    if (!found) return undefined;
    const value = Number(found.value);
    if (value >= min && value <= max) return value;
    throw new KernspanError(`${found.name} cannot be "${found.value}". Use a number from ${min} to ${max}.`);
  }
}

/** Parses `name=value,name=value`. Undefined if any of it is malformed. */
export function parsePairs(text: string, decode = (part: string) => part): [string, string][] | undefined {
  const pairs: [string, string][] = [];
  for (const entry of text.split(',')) {
    if (entry.trim() === '') continue;
    const equals = entry.indexOf('=');
    const name = entry.slice(0, Math.max(equals, 0)).trim();
    if (name === '') return undefined;
    try {
      pairs.push([decode(name), decode(entry.slice(equals + 1).trim())]);
    } catch {
      return undefined;
    }
  }
  return pairs;
}
