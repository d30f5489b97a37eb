import { once } from 'node:events';
import { realpath, stat } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { isAbsolute, join, relative, sep } from 'node:path';
import { stableHash } from '@kernspan/core';
import send from 'send';

/** Above the ports that browsers refuse, and below those that systems hand out. */
const FIRST_PORT = 20_000;
const PORTS = 10_000;

export interface FolderServer {
  /** Such as `http://127.0.0.1:40001`. */
  readonly origin: string;
  close(): void;
}

/** The file that a URL path names, relative to the folder; or why it is not served. */
async function locate(folder: string, path: string): Promise<{ file: string } | { refusal: string }> {
  try {
    const parts = decodeURIComponent(path).split(/[\\/]/);
    if (parts.some((part) => part.startsWith('.'))) return { refusal: 'hidden files are not served' };
    const named = join(folder, ...parts);
    const real = await realpath((await stat(named)).isDirectory() ? join(named, 'index.html') : named);
    const file = relative(folder, real);
    const outside = file.split(sep)[0] === '..' || isAbsolute(file);
    return outside ? { refusal: `it is a link that leads out of ${folder}` } : { file };
  } catch {
    return { refusal: `it is not in ${folder}` };
  }
}

/** Serves one folder, given by its real path, to this machine only. */
export async function serveFolder(
  folder: string,
  onRefusal: (path: string, reason: string) => void,
): Promise<FolderServer> {
  const server = createServer().unref();
  const listen = (port: number) => once(server.listen(port, '127.0.0.1'), 'listening');
  // The port is part of each source site, so a folder keeps its port from run to run unless that is taken.
  await listen(FIRST_PORT + (stableHash(folder) % PORTS)).catch(() => listen(0));
  const { port } = server.address() as AddressInfo;

  server.on('request', async (request: IncomingMessage, response: ServerResponse) => {
    // A site that points its own name at this address must not be able to read the folder.
    if (![`127.0.0.1:${port}`, `localhost:${port}`].includes(request.headers.host ?? '')) {
      return response.writeHead(403).end();
    }
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return response.writeHead(405, { Allow: 'GET, HEAD' }).end();
    }
    const path = request.url?.split('?')[0] ?? '/';
    const found = await locate(folder, path);
    if ('refusal' in found) {
      if (path !== '/favicon.ico' && !path.startsWith('/.well-known/')) onRefusal(path, found.refusal);
      return response.writeHead(404).end();
    }
    return send(request, encodeURIComponent(found.file), { root: folder, dotfiles: 'allow' }).pipe(response);
  });

  return {
    origin: `http://127.0.0.1:${port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
