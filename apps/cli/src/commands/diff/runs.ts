import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readTrace } from '@kernspan/analysis/reader';
import { KernspanError } from '@kernspan/core';

const HEADER_READ = Symbol();

/** The ID in a file's header, which the rotated files of one run share. */
async function traceIdOf(file: string): Promise<string> {
  let id = '';
  await readTrace([file], {
    onHeader(header) {
      id = header.id;
      throw HEADER_READ;
    },
    onEvent() {},
  }).catch((error: unknown) => {
    if (error !== HEADER_READ) throw error;
  });
  return id;
}

function listFolder(path: string): string[] | undefined {
  try {
    return path === '-' ? undefined : readdirSync(path);
  } catch {
    // A file, or a mistake that the reader will explain.
    return undefined;
  }
}

/** The files of each run that a path stands for. */
export async function runsIn(path: string): Promise<string[][]> {
  const names = listFolder(path)?.filter((name) => /^[^.].*\.json(\.gz)?$/i.test(name));
  if (!names) return [[path]];
  if (names.length === 0) {
    throw new KernspanError(
      `The folder ${path} holds no .json or .json.gz file. Put a trace of each run in it.`,
    );
  }
  const runs = new Map<string, string[]>();
  for (const file of names.sort().map((name) => join(path, name))) {
    const id = await traceIdOf(file);
    runs.set(id, [...(runs.get(id) ?? []), file]);
  }
  return [...runs.values()];
}
