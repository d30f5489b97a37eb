// Runs in every page, iframe and worker before the context's first script.

import webgpu from '@kernspan/backend-webgpu';
import { EVENT_TYPES, getBus, type Subscriber, setup } from '@kernspan/core';
import { createForwarder } from '@kernspan/core/wire';
import { type AgentConfig, BINDING, DRAIN, type Greeting } from './protocol';

/** A parameter of the function that the command wraps this script in. */
declare const config: AgentConfig;

/** A tab can close or a worker be terminated at any moment, so events are held no longer than this. */
const FLUSH_DELAY_MS = 100;

// Taken before the page can replace them.
const { btoa, setTimeout } = globalThis;
const { toBase64 } = Uint8Array.prototype as { toBase64?: (this: Uint8Array) => string };

function encode(bytes: Uint8Array): string {
  if (toBase64) return toBase64.call(bytes);
  let binary = '';
  for (let start = 0; start < bytes.length; start += 8192) {
    binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  }
  return btoa(binary);
}

function greeting(): Greeting {
  const kind = typeof window === 'undefined' ? 'worker' : window === window.top ? 'page' : 'iframe';
  // The query is left out, since it may hold a secret.
  const address = location.protocol.startsWith('http')
    ? location.host + location.pathname
    : location.href.slice(0, 80);
  const name = (kind === 'worker' && self.name) || address;
  return { origin: String(getBus().origin), kind, name };
}

/** Greets the command, and then sees that events reach it soon. */
const pacer = (send: (message: string) => void): Subscriber => ({
  name: 'pacer',
  apiVersion: 1,
  init({ on }) {
    let greeted = false;
    let scheduled = false;
    const flush = () => {
      scheduled = false;
      getBus().flush();
    };
    const onEvent = () => {
      // No earlier, because a pop-up or an iframe may start as a blank page and keep its global object.
      if (!greeted) send(JSON.stringify(greeting()));
      if (!scheduled) setTimeout(flush, FLUSH_DELAY_MS);
      greeted = scheduled = true;
    };
    for (const type of EVENT_TYPES) on(type, onEvent);
    if (typeof window === 'undefined') return;
    for (const leaving of ['beforeunload', 'pagehide']) window.addEventListener(leaving, flush, true);
  },
});

const scope = globalThis as Record<string | symbol, unknown>;
const send = scope[BINDING] as ((message: string) => void) | undefined;
delete scope[BINDING];

if (send && !(Symbol.for(DRAIN) in scope)) {
  const forwarder = createForwarder((bytes) => {
    send(encode(bytes));
    return true;
  });
  const session = setup({
    subscribers: [pacer(send), forwarder],
    backends: [[webgpu, config.perKernel ? { detail: 'kernel' } : {}]],
    filter: config.filter,
    // The command prints the warnings. The page's console stays the page's.
    warn: () => {},
  });
  Object.defineProperty(scope, Symbol.for(DRAIN), { value: () => session.finish() });
}
