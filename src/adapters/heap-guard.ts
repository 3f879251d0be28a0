import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { HeapGuard } from '../ports/heap-guard';

const MB = 1024 * 1024;
/** What a worker has on the heap and in buffers before it holds any window. */
const BASE_BYTES = 50 * MB;
/** Half of what the bound allows a topic. The rest is for the Kafka client and the allocator. */
const BYTES_PER_TOPIC = MB / 8;
const LEAST_GARBAGE_BYTES = 24 * MB;
/** From here on, the topics make up most of a heap without large windows. */
const MANY_TOPICS = 500;
/** By how much the heap may grow between two collections. Slower growth means more collections. */
const [TIGHT_GROWTH_PERCENT, MANY_TOPICS_GROWTH_PERCENT, USUAL_GROWTH_PERCENT] = [25, 70, 200];

function allocatedBytes(): number {
  const statistics = getHeapStatistics();
  return statistics.used_heap_size + statistics.external_memory;
}

/**
 * Gives a function that collects garbage once it would take the worker past its bound. V8 would also keep the windows of
 * a held topic until the retry has allocated them again.
 */
export function heapGuard(maxBufferBytes: number): HeapGuard {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  let liveBytes = 0;
  let growthPercent = Infinity;
  const limitGrowth = (percent: number): void => {
    if (percent >= growthPercent) return;
    setFlagsFromString(`--heap-growing-percent=${(growthPercent = percent)}`);
    // On a busy machine, the thread that frees arrays can fall behind the one that allocates them.
    if (percent === TIGHT_GROWTH_PERCENT) setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  };
  return (windowBytes, taskCount) => {
    const bytes = allocatedBytes();
    const baseBytes = BASE_BYTES + taskCount * BYTES_PER_TOPIC;
    liveBytes = Math.min(liveBytes, bytes);
    const isTight = windowBytes > 0.2 * maxBufferBytes && bytes > 0.35 * maxBufferBytes + baseBytes;
    if (isTight) limitGrowth(TIGHT_GROWTH_PERCENT);
    else limitGrowth(taskCount >= MANY_TOPICS ? MANY_TOPICS_GROWTH_PERCENT : USUAL_GROWTH_PERCENT);
    if (bytes < Math.max(0.85 * maxBufferBytes + baseBytes, liveBytes + LEAST_GARBAGE_BYTES)) return;
    collect();
    liveBytes = allocatedBytes();
  };
}
