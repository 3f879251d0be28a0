import { stat } from 'node:fs/promises';
import type { Clock } from '../../ports/clock';
import { fileVersionOf } from '../../settings/text-file';

const POLL_MS = 500;
/** A change is taken once the file has stayed the same for this many looks, so that its writer has finished. */
const QUIET_POLLS = 2;

/**
 * Calls `onChange` whenever the file has changed, at first from `version`, and gives a function that ends the watch.
 * It polls: the events of `fs.watch` stay with a replaced file, and never come on some network and container mounts.
 */
export function watchConfig(path: string, version: string, clock: Clock, onChange: () => void): () => void {
  let seen = version;
  let pollsLeft = 0;
  let isOver = false;
  const poll = async (): Promise<void> => {
    const present = fileVersionOf(await stat(path).catch(() => undefined));
    if (isOver) return;
    if (present !== seen) pollsLeft = QUIET_POLLS;
    else if (pollsLeft > 0 && --pollsLeft === 0) onChange();
    seen = present;
    cancel = clock.after(POLL_MS, () => void poll());
  };
  let cancel = clock.after(POLL_MS, () => void poll());
  return () => {
    isOver = true;
    cancel();
  };
}
