import { accessSync, constants, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { KernspanError, messageOf } from '@kernspan/core';
import { claim } from './lock';
import { startsAsTrace, TraceFile } from './trace-file';

export interface DestinationOptions {
  readonly path: string | undefined;
  readonly gzip: boolean | undefined;
  readonly primary: boolean;
  /** For numbered files: how many to keep. Undefined for a single file. */
  readonly keep: number | undefined;
}

function timestampedName(): string {
  const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  return `kernspan-${local.slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}.json`;
}

const exists = (path: string) => statSync(path, { throwIfNoEntry: false });

/** Chooses the names of one writer's files, so that no other writer's are overwritten. */
export class Destination {
  /** True when the path is another writer's. Then a file is made only once there is work to record. */
  readonly secondary: boolean;
  private readonly gzip: boolean;
  private readonly extension: string;
  private readonly keep: number | undefined;
  private stem: string;
  private release: (() => void) | undefined;
  private named = false;

  constructor({ path, gzip, primary, keep }: DestinationOptions) {
    if (path === '' || /[/\\]$/.test(path ?? '')) {
      throw new KernspanError(`The path "${path}" names no file. Use one such as "out/trace.json".`);
    }
    const full = resolve(path ?? timestampedName() + (gzip ? '.gz' : ''));
    this.gzip = gzip ?? full.endsWith('.gz');
    this.keep = keep;
    this.extension = /(\.json)?(\.gz)?$/.exec(full)?.[0] ?? '';
    this.stem = full.slice(0, full.length - this.extension.length);
    this.secondary = this.atStartUp(() => {
      mkdirSync(dirname(full), { recursive: true });
      const found = exists(full);
      if (found?.isDirectory()) throw new Error('it is a folder');
      if (!found || keep || !primary) accessSync(dirname(full), constants.W_OK);
      if (!primary || (path === undefined && exists(this.pathOf(1)))) return true;
      // A pipe or a device has nothing to overwrite.
      if (found && !found.isFile()) return false;
      this.release = claim(full);
      return !this.release;
    });
  }

  /** Runs `step`, and makes its failure a reason not to start. */
  atStartUp<Result>(step: () => Result): Result {
    try {
      return step();
    } catch (error) {
      this.close();
      throw new KernspanError(
        `Cannot write the trace to ${this.stem}${this.extension}: ${messageOf(error)}. Choose another path.`,
        { cause: error },
      );
    }
  }

  pathOf(number: number): string {
    return `${this.stem}${this.keep ? `.${String(number).padStart(4, '0')}` : ''}${this.extension}`;
  }

  /** Opens a file, numbered from 1, and removes the one that is now too old. */
  open(number: number): TraceFile {
    if (!this.named) this.settleName();
    if (this.keep && number > this.keep) rmSync(this.pathOf(number - this.keep), { force: true });
    return new TraceFile(this.pathOf(number), this.gzip);
  }

  close(): void {
    this.release?.();
    this.release = undefined;
  }

  private settleName(): void {
    this.named = true;
    if (!this.secondary) {
      // As a single file replaces an earlier run's, so does a numbered set.
      for (const path of this.numberedFiles()) rmSync(path, { force: true });
      return;
    }
    const own = `${this.stem}-${process.pid}-${process.getBuiltinModule('node:worker_threads').threadId}`;
    this.stem = own;
    for (let copy = 2; exists(this.pathOf(1)) || this.numberedFiles().length > 0; copy++) {
      this.stem = `${own}-${copy}`;
    }
  }

  private numberedFiles(): string[] {
    if (!this.keep) return [];
    const folder = dirname(this.stem);
    const numberAt = basename(this.stem).length + 1;
    return readdirSync(folder)
      .map((name) => ({ path: join(folder, name), number: Number.parseInt(name.slice(numberAt), 10) }))
      .filter(({ path, number }) => path === this.pathOf(number) && startsAsTrace(path))
      .map(({ path }) => path);
  }
}
