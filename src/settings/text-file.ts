import { closeSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { decode } from 'whatwg-encoding';
import { Refusal } from './value-formats/format';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

const REASON_OF_CODE: Readonly<Record<string, string>> = {
  ENOENT: 'There is no such file.',
  ENOTDIR: 'There is no such file.',
  EISDIR: 'It is a folder, not a file.',
  EACCES: 'This user may not read the file.',
};

/** The text of a file in UTF-8, or in what its byte order mark says, with plain line ends. Throws `Refusal`. */
export function readTextFile(path: string): string {
  const text = decode(readBytes(path), 'UTF-8');
  if (text.includes('\0'))
    throw new Refusal('The file is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.');
  return text.replace(/\r\n?/g, '\n');
}

/** Reads up to the limit without asking for the size, which a pipe or a device doesn't have. */
function readBytes(path: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_FILE_BYTES + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    for (let count = -1; count !== 0 && length < buffer.length; length += count) {
      count = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (error) {
    const code = (error as NodeJS.ErrnoException).code ?? 'unknown error';
    throw new Refusal(REASON_OF_CODE[code] ?? `The file can't be read (${code}).`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (length > MAX_FILE_BYTES) throw new Refusal('The file is over 4 MiB.');
  return buffer.subarray(0, length);
}

/** Of the file behind any links, so it changes when Kubernetes swaps a ConfigMap, or an editor renames its copy. */
export function fileVersionOf(stats: Stats | undefined): string {
  return stats?.isFile() ? [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : 'none';
}

export function presentVersionOf(path: string): string {
  try {
    return fileVersionOf(statSync(path));
  } catch {
    // Reading it says what is wrong.
    return fileVersionOf(undefined);
  }
}

/** Whether bytes of another encoding were lost on reading. In a comment that does no harm; in a value it does. */
export function isGarbled(text: string): boolean {
  return text.includes('\uFFFD');
}
