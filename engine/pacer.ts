/** Keeps long work on the main thread from stalling connections. It never affects a result. */

import type { Clock } from '../storage/clock.ts';

/** A read that comes during a step waits this long, and for the batch at hand. */
const TURN_MS = 2;

/** Returns a promise to wait for when the work has had its turn. */
export type Pause = () => Promise<void> | undefined;

export function pacer(clock: Clock): Pause {
  let turnStart = clock.now();
  return () => {
    // A clock that is set back must not make the turn any longer.
    if (Math.abs(clock.now() - turnStart) < TURN_MS) return undefined;
    return clock.giveWay().then(() => {
      turnStart = clock.now();
    });
  };
}
