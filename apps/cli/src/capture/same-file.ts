import { fstatSync, statSync } from 'node:fs';

function identity(file: string): string | undefined {
  try {
    const stats = file === '-' ? fstatSync(0, { bigint: true }) : statSync(file, { bigint: true });
    return stats.isFile() ? `${stats.dev} ${stats.ino}` : undefined;
  } catch {
    return undefined;
  }
}

/** The first of `inputs` that is the file `output`, under any name. `-` is the standard input. */
export function findSameFile(output: string, inputs: readonly string[]): string | undefined {
  const target = identity(output === '-' ? './-' : output);
  return target && inputs.find((input) => identity(input) === target);
}
