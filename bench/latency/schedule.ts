/** A fixed schedule. It never slips: after a delay, the moments that were missed come at once, each with its own time. */

import { setTimeout as sleep } from 'node:timers/promises';

/** Yields `count` times of `performance.now()`, `periodMs` apart, none before it has come. */
export async function* schedule(startMs: number, periodMs: number, count: number): AsyncGenerator<number> {
  for (let index = 0; index < count; index++) {
    const dueMs = startMs + index * periodMs;
    while (performance.now() < dueMs) await sleep(dueMs - performance.now());
    yield dueMs;
  }
}
