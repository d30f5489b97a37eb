import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { KernspanError } from '@kernspan/core';

const COMMANDS = ['google-chrome-stable', 'google-chrome', 'chromium', 'chromium-browser', 'chrome'];

function usualPlaces(): string[] {
  if (process.platform === 'darwin') {
    return ['/Applications', join(homedir(), 'Applications')].flatMap((folder) =>
      ['Google Chrome', 'Chromium'].map((app) => join(folder, `${app}.app/Contents/MacOS`, app)),
    );
  }
  if (process.platform === 'win32') {
    return ['PROGRAMFILES', 'PROGRAMFILES(X86)', 'LOCALAPPDATA']
      .flatMap((variable) => process.env[variable] ?? [])
      .flatMap((folder) =>
        ['Google/Chrome', 'Chromium'].map((app) => join(folder, app, 'Application/chrome.exe')),
      );
  }
  return ['/opt/google/chrome/chrome', '/snap/bin/chromium'];
}

function onPath(command: string): string[] {
  const file = process.platform === 'win32' ? `${command}.exe` : command;
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => join(folder, file));
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findBrowser(): string {
  const chosen = process.env.CHROME_PATH;
  const candidates = chosen
    ? [resolve(chosen), ...onPath(chosen)]
    : [...COMMANDS.flatMap(onPath), ...usualPlaces()];
  const found = candidates.find(isProgram);
  if (found) return found;
  throw new KernspanError(
    chosen
      ? `CHROME_PATH is "${chosen}", which is not a program. Set it to Chrome's or Chromium's executable, or unset it.`
      : 'Neither Chrome nor Chromium was found. Install one, or set CHROME_PATH to its executable.',
  );
}
