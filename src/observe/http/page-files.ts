import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { Reply } from './http-server';

const CONTENT_TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
]);

/** The built page by file name. It is read once, so no part of a request ever reaches the file system. */
export function readPageFiles(): Map<string, Reply> {
  const folder = join(__dirname, '..', 'page');
  const files = new Map<string, Reply>();
  for (const name of readdirSync(folder)) {
    const contentType = CONTENT_TYPES.get(extname(name));
    if (contentType) files.set(name, { status: 200, contentType, body: readFileSync(join(folder, name)) });
  }
  return files;
}
