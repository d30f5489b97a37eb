import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { type TerminalStyle, terminalStyle } from '@kernspan/analysis/summary';
import { KernspanError, messageOf } from '@kernspan/core';

const BY_EXTENSION: Record<string, string> = {
  '.json': 'json',
  '.csv': 'csv',
  '.md': 'markdown',
  '.html': 'html',
  '.htm': 'html',
};

export interface Output {
  readonly style: TerminalStyle;
  /** The format that the file's extension names, if it is one of these. */
  format<Format extends string>(choices: readonly Format[]): Format | undefined;
  write(text: string): Promise<void>;
}

function identityOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? `${stats.dev} ${stats.ino}` : undefined;
  } catch {
    return undefined;
  }
}

function writeToStdout(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.on('error', () => {});
    process.stdout.write(text, (error) => {
      // A reader such as `head` may leave when it has seen enough.
      if (!error || (error as NodeJS.ErrnoException).code === 'EPIPE') resolve();
      else reject(new KernspanError(`Cannot write to the standard output: ${error.message}.`));
    });
  });
}

/** Where `-o` points, or the standard output. It refuses to replace one of the inputs. */
export function openOutput(path: string | undefined, inputs: readonly string[]): Output {
  if (path === undefined || path === '-') {
    return { style: terminalStyle('stdout'), format: () => undefined, write: writeToStdout };
  }
  const identity = identityOf(path);
  if (identity && inputs.some((input) => identityOf(input === '-' ? '/dev/stdin' : input) === identity)) {
    throw new KernspanError(`${path} is a trace being read, and would be overwritten. Give -o another file.`);
  }
  return {
    style: {},
    format: (choices) => choices.find((choice) => choice === BY_EXTENSION[extname(path).toLowerCase()]),
    async write(text) {
      try {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text);
      } catch (error) {
        throw new KernspanError(`Cannot write ${path}: ${messageOf(error)}. Give -o another file.`);
      }
    },
  };
}
