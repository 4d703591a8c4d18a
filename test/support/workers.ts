/** Workers on this thread. Their messages are cloned as between threads, and `later` says when each arrives. */

import { createWorker } from '../../engine/workers/worker.ts';

export function workersHere(later: (deliver: () => void) => void = queueMicrotask) {
  return (tuning, onMessage) => {
    let isStopped = false;
    function channel(receive) {
      const queue = [];
      return (message) => {
        queue.push(structuredClone(message));
        later(() => isStopped || receive(queue.shift()));
      };
    }
    return {
      post: channel(createWorker(tuning, channel(onMessage))),
      poll() {},
      stop() {
        isStopped = true;
      },
    };
  };
}

/** Every view is divided at its first row, and comes back to the main thread every few steps. */
export const DIVIDED = { workers: 3, maxStateWorkers: 64, backlogRows: -Infinity, largeBatchRows: 1, maxSmallSteps: 1 };
