/**
 * Does again steps that the log holds: after a crash, or on a standby.
 *
 * A source may be left where it is: if it cannot be read now, or if reading it would keep the database from opening while
 * much cold state is fetched. Its views are still right for what they have read, and it owes them the rest.
 */

import { offsetIn } from '../sources/admission.ts';
import type { Feed } from '../sources/feed.ts';
import { rowsTable } from '../tables.ts';
import type { Network } from './network.ts';
import type { Input, ReadInput, StepRecord } from './record.ts';

export class Replay {
  readonly records: readonly StepRecord[];
  readonly #network: Network;
  /** The ids of the sources that know their partitions. */
  readonly #discovered = new Set<number>();
  /** Those of the sources that are left where they are, whenever time is short. */
  readonly #postponable: ReadonlySet<number>;
  readonly #isUrgent: () => boolean;

  /** `network` has had the steps before these. */
  constructor(network: Network, records: readonly StepRecord[], isUrgent: () => boolean) {
    this.#isUrgent = isUrgent;
    this.records = records;
    this.#network = network;
    // What a source gave before it was altered, or before a new view looked at it, might not be had again.
    const hasEdits = records.some(({ commits }) => commits.some(({ edits }) => edits.length > 0));
    const feeds = hasEdits ? [] : [...network.feeds.values()];
    this.#postponable = new Set(feeds.filter((feed) => this.#mayWait(feed)).map(({ definition }) => definition.id));
  }

  async redo({ commits, inputs, at }: StepRecord): Promise<void> {
    for (const commit of commits) await this.#network.commit(commit);
    // A source that has been altered is opened anew, and must find its partitions again.
    if (commits.some(({ edits }) => edits.length > 0)) this.#discovered.clear();
    for (const input of inputs) await this.#take(input, at);
  }

  /** Only if no answer depends on when its rows come. */
  #mayWait({ definition: { id, watermark } }: Feed): boolean {
    const { catalog, runners, lsm, tuning } = this.#network;
    const fed = [...runners.values()].filter((runner) => catalog.upstream(runner.id).some((input) => input.id === id));
    const tables = fed.flatMap(({ state }) => Array.from(state.caches, ({ table }) => table));
    const bytes = [rowsTable(id), ...tables].reduce((sum: number, table) => sum + lsm.tree(table).entryBytes, 0);
    return bytes > tuning.replayStateBytes && !watermark && !fed.some(({ dependsOnOrder }) => dependsOnOrder);
  }

  async #take(input: Input, at: number): Promise<void> {
    const network = this.#network;
    if (input.kind === 'scan') await network.scan(input);
    else if (input.kind === 'skip') network.skip(input);
    else if (input.kind === 'read') await this.#read(input, at);
    // The rows that are still owed must not come to be late.
    else if (input.kind === 'watermark' && !network.feeds.get(input.relation)?.hasFallenShort)
      await network.advance(input);
  }

  async #read(input: ReadInput, at: number): Promise<void> {
    const network = this.#network;
    const { source, view, partition, to } = input;
    const feed = network.feeds.get(source) as Feed;
    const isPutOff = (): boolean => this.#postponable.has(source) && this.#isUrgent();
    if (isPutOff() || (feed.error && feed.hasFallenShort)) return feed.owe(partition, to);
    if (!this.#discovered.has(source)) await this.#discover(feed, at);
    const shared = feed.progress.positions;
    const end = view === undefined ? to.offset : Math.min(to.offset, offsetIn(shared, partition));
    while (!isPutOff()) {
      const positions = view === undefined ? shared : network.runners.get(view)?.progress.behind[source];
      const chunk = positions && (await feed.read(positions, partition, end, true));
      feed.hasFallenShort ||= !chunk && view === undefined && offsetIn(shared, partition) < end;
      if (!chunk) return;
      await network.read(input, chunk);
    }
  }

  /** Tells a source how far the log says that it was read, and lets it find those partitions. */
  async #discover(feed: Feed, now: number): Promise<void> {
    const { id } = feed.definition;
    for (const input of this.records.flatMap(({ inputs }) => inputs))
      if (input.kind === 'read' && input.source === id) feed.owe(input.partition, input.to);
    await feed.discoverOwed(now);
    this.#discovered.add(id);
  }
}
