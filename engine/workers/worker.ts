/** A worker: its shards, and their share of the memory for state. It runs on a thread of its own, or in a test on the main one. */

import { faultOf } from '../../types/threads.ts';
import { StateBudget } from '../steps/state-budget.ts';
import type { Tuning } from '../tuning.ts';
import type { FromShard, FromWorker, ToWorker } from './messages.ts';
import { Shard } from './shard.ts';

/** Returns what takes its messages. */
export function createWorker(tuning: Tuning, send: (message: FromWorker) => void): (message: ToWorker) => void {
  const share = { ...tuning };
  const budget = new StateBudget(share, () => 0);
  const shards = new Map<number, Shard>();
  /** Since the last review. */
  const used = new Set<Shard>();

  function review(poolBytes: number): void {
    share.poolBytes = poolBytes;
    budget.review([...used].flatMap(({ state }) => Array.from(state.caches, ({ cache }) => cache)));
    for (const shard of used) shard.report();
    used.clear();
  }

  return (message) => {
    if (message.kind === 'review') return review(message.poolBytes);
    const id = message.shard;
    const reply = (body: FromShard): void => send({ ...body, shard: id, stateBytes: budget.bytes });
    if (message.kind === 'open') {
      try {
        shards.set(id, new Shard(message.opening, tuning, budget, reply));
      } catch (error) {
        reply({ kind: 'failed', fault: faultOf(error) });
      }
      return;
    }
    const shard = shards.get(id);
    shard?.receive(message);
    if (shard && message.kind === 'push') used.add(shard);
    if (!shard || message.kind !== 'close') return;
    shards.delete(id);
    used.delete(shard);
    reply({ kind: 'done' });
  };
}
