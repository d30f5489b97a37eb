// What the injected agent and the command agree on.

/** The function that the browser installs for the agent. The agent takes it off the global object. */
export const BINDING = '__kernspanSend';

/** The key, in the symbol registry, of the global function that drains a context. */
export const DRAIN = 'kernspan.browse.drain';

/** How long a context may take to hand over its pending results. */
export const DRAIN_TIMEOUT_MS = 5000;

export interface AgentConfig {
  readonly perKernel: boolean;
  readonly filter: string | undefined;
}

/** A context's first message, as JSON. All later ones are event chunks in base64, which never holds a brace. */
export interface Greeting {
  /** The context's `bus.origin`, in decimal. */
  readonly origin: string;
  readonly kind: 'page' | 'iframe' | 'worker';
  /** A worker's name, if it has one, or else the address. */
  readonly name: string;
}
