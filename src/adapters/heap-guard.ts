import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const MB = 1024 * 1024;
/** What a worker has on the heap and in buffers before it holds any window. */
const BASE_BYTES = 50 * MB;
const LEAST_GARBAGE_BYTES = 24 * MB;

function allocatedBytes(): number {
  const statistics = getHeapStatistics();
  return statistics.used_heap_size + statistics.external_memory;
}

/**
 * Gives a function that collects garbage once it would take the worker past its bound. Left to itself, V8 lets the heap
 * grow to four times what is in use, and keeps the windows of a held topic until the retry has allocated them again.
 */
export function heapGuard(maxBufferBytes: number): () => void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  let liveBytes = 0;
  let isTight = false;
  return () => {
    const bytes = allocatedBytes();
    liveBytes = Math.min(liveBytes, bytes);
    // Slow growth means more collections, which cost a worker with a small heap a sixth of its speed.
    if (!isTight && bytes > 0.35 * maxBufferBytes + BASE_BYTES) {
      isTight = true;
      setFlagsFromString('--heap-growing-percent=25');
      // On a busy machine, the thread that frees arrays can fall behind the one that allocates them.
      setFlagsFromString('--no-concurrent-array-buffer-sweeping');
    }
    if (bytes < Math.max(0.85 * maxBufferBytes + BASE_BYTES, liveBytes + LEAST_GARBAGE_BYTES)) return;
    collect();
    liveBytes = allocatedBytes();
  };
}
