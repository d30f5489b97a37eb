import { symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { project } from 'kernspan-test-support';
import { describe, expect, it, onTestFinished } from 'vitest';
import { serveFolder } from '../src/commands/browse/serve';

async function serve() {
  const folder = project({
    'secret.txt': 'secret',
    'site-private/key.txt': 'secret',
    'site/index.html': 'home',
    'site/.env': 'secret',
    'site/a b/100%.mjs': 'module',
    'site/model.wasm': '0123456789',
  });
  symlinkSync('../secret.txt', join(folder, 'site/out.txt'));
  symlinkSync('../site-private', join(folder, 'site/out'));
  symlinkSync('index.html', join(folder, 'site/in.html'));
  const server = await serveFolder(join(folder, 'site'), () => {});
  onTestFinished(server.close);
  // Not `fetch`, which would tidy the path first.
  const get = (path, options = {}) =>
    new Promise((resolve, reject) => {
      request(server.origin, { path, ...options }, async (response) =>
        resolve({
          status: response.statusCode,
          type: response.headers['content-type'],
          body: await text(response),
        }),
      )
        .on('error', reject)
        .end();
    });
  return { get, origin: server.origin };
}

describe("the server for a page's folder", () => {
  it('serves its files on loopback, with their types and ranges', async () => {
    const { get, origin } = await serve();
    expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(await get('/?a=1')).toMatchObject({ status: 200, body: 'home' });
    expect(await get('/in.html')).toMatchObject({ status: 200, body: 'home' });
    expect(await get('/a%20b/100%25.mjs')).toMatchObject({
      body: 'module',
      type: expect.stringContaining('javascript'),
    });
    expect(await get('/model.wasm', { headers: { Range: 'bytes=2-4' } })).toEqual({
      status: 206,
      type: 'application/wasm',
      body: '234',
    });
  });

  it.each([
    '/../secret.txt',
    '/%2e%2e/secret.txt',
    '/a%20b/..%2f..%2fsecret.txt',
    '/..%5csecret.txt',
    '/../site-private/key.txt',
    '/out.txt',
    '/out/key.txt',
    '/.env',
    '/a%20b/',
    '/index.html%00',
    '/%',
  ])('refuses %s', async (path) => {
    expect(await (await serve()).get(path)).toMatchObject({ status: 404, body: '' });
  });

  it("refuses another site's host name, and writes", async () => {
    const { get, origin } = await serve();
    expect((await get('/', { headers: { Host: `other.test:${new URL(origin).port}` } })).status).toBe(403);
    expect((await get('/', { method: 'PUT' })).status).toBe(405);
  });
});

it('gives a folder the same origin in each run, so that sites keep their IDs, and another if that is taken', async () => {
  const folder = project();
  const start = () => serveFolder(folder, () => {});
  const [first, rival] = [await start(), await start()];
  first.close();
  rival.close();
  const later = await start();
  later.close();
  expect(later.origin).toBe(first.origin);
  expect(rival.origin).not.toBe(first.origin);
});
