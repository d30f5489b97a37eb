import { format } from 'node:util';
import { printable } from '@kernspan/core';
import { warnOnStderr } from '@kernspan/loader';
import type { Client } from 'chrome-remote-interface';

const lines = (text: string) => text.split('\n').map(printable).join('\n');

/** Stands in for the window and the DevTools console that a headless browser lacks. */
export function showPageOutput(client: Client): void {
  process.stdout.on('error', () => {});
  client.on('Runtime.consoleAPICalled', ({ args }) => {
    const words = args.map((arg) => arg.description ?? String(arg.value));
    process.stdout.write(`${lines(format(...words))}\n`);
  });
  client.on('Runtime.exceptionThrown', ({ exceptionDetails: { text, exception } }) => {
    warnOnStderr(lines(`${text} ${exception?.description ?? exception?.value ?? ''}`));
  });
  // Nobody can answer a dialog, and the page would wait for ever.
  client.on('Page.javascriptDialogOpening', (_, sessionId) => {
    client.send('Page.handleJavaScriptDialog', { accept: true }, sessionId).catch(() => {});
  });
}
