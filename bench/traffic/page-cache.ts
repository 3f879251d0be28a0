import { closeSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { basename, dirname } from 'node:path';

const piece = Buffer.allocUnsafeSlow(256 * 1024);

/** Empty if the broker has just closed it. */
function targetOf(link: string): string {
  try {
    return readlinkSync(link);
  } catch {
    return '';
  }
}

/**
 * Reads the log files of the topics that begin with `prefix`, which the brokers keep open. On loopback it is the consumer
 * that first touches their pages, so whichever engine came first would pay for cold memory.
 */
export function warmPageCache(brokerPids: readonly number[], prefix: string): void {
  const files = brokerPids
    .flatMap((pid) => readdirSync(`/proc/${pid}/fd`).map((fd) => targetOf(`/proc/${pid}/fd/${fd}`)))
    .filter((file) => file.endsWith('.log') && new RegExp(`^${prefix}-\\d+-\\d+$`).test(basename(dirname(file))));
  if (files.length === 0) throw new Error(`The broker has no log file of ${prefix} open.`);
  for (const file of files) {
    const descriptor = openSync(file, 'r');
    while (readSync(descriptor, piece) > 0);
    closeSync(descriptor);
  }
}
