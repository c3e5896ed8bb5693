// Loaded into a server with --import. Each SIGUSR2 starts or ends a count: first of bytes, and then of promises.
import { writeSync } from 'node:fs';
import { GCProfiler, getHeapStatistics, promiseHooks } from 'node:v8';

/** What the heap has grown by, and what its collections have freed meanwhile. */
function countBytes() {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  return () => {
    const grown = getHeapStatistics().used_heap_size - before;
    const used = ({ heapStatistics }) => heapStatistics.usedHeapSize;
    return profiler
      .stop()
      .statistics.reduce((sum, { beforeGC, afterGC }) => sum + used(beforeGC) - used(afterGC), grown);
  };
}

/** A hook makes V8 allocate more, so this comes last. */
function countPromises() {
  let count = 0;
  const stop = promiseHooks.onInit(() => count++);
  return () => {
    stop();
    return count;
  };
}

const WINDOWS = Number(process.env.WINDOWS);
let [signals, end] = [0];
process.on('SIGUSR2', () => {
  const isStart = signals % 2 === 0;
  if (isStart) end = signals < 2 * WINDOWS ? countBytes() : countPromises();
  writeSync(1, `\ncount ${signals++}: ${isStart ? 0 : end()}\n`);
});
