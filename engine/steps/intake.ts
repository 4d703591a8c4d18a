/** Chooses what a step takes from sources and from the scans that build views. */

import type { Clock } from '../../storage/clock.ts';
import { type Admitted, offsetIn } from '../sources/admission.ts';
import { type Feed, lostPartition } from '../sources/feed.ts';
import type { Network } from './network.ts';
import type { Input, Origin, ReadInput } from './record.ts';
import type { Runner } from './runner.ts';

/** A view that is catching up must read faster than the shared reader, or it never would. */
const CATCH_UP_CHUNKS = 2;
/** A source that waits for another may have views of its own, so it is slowed and never stopped. */
const MAX_TURNS_PASSED = 16;

/** While commits keep chunks small, a build gives way so many times in a row to a source that is falling behind. */
const MAX_BUILD_TURNS_PASSED = 4;

export interface Pace {
  readonly clock: Clock;
  /** Commits have been coming. */
  readonly isContended: boolean;
  shouldStop(): boolean;
}

/** Takes input until there is none, or `shouldStop` says so. Everyone with input gets a turn first. */
export async function takeInput(network: Network, { clock, isContended, shouldStop }: Pace): Promise<Input[]> {
  const paced = ({ portion }: Feed | Runner, work: (share: number) => Promise<boolean>): Promise<boolean> =>
    portion.take(isContended, () => clock.now(), work);
  const inputs: Input[] = [];
  const rounds = async (turn: () => Promise<void>): Promise<void> => {
    for (let before = -1; before < inputs.length && (before < 0 || !shouldStop()); ) {
      before = inputs.length;
      await turn();
    }
  };

  // Builds wait for compaction before commits have to.
  const builders = (): Iterable<Runner> => (isContended && network.lsm.isStrained ? [] : network.building);

  // A view that is still being built changes as this step goes on, so it cannot be scanned in it.
  const unsettled = new Set([...network.building].map(({ id }) => id));
  const isSettled = (relation: number): boolean =>
    network.catalog.upstream(relation).every(({ id }) => !unsettled.has(id));
  await rounds(async () => {
    for (const runner of builders()) {
      const relation = runner.nextScans.find(isSettled);
      if (relation === undefined || !runner.isBuilding) continue;
      await paced(runner, async (share) => {
        const rows = Math.ceil(network.tuning.scanRows * share);
        const input = { kind: 'scan', view: runner.id, relation, rows } as const;
        await network.scan(input);
        inputs.push(input);
        return relation in runner.progress.scans;
      });
    }
  });

  const feeds = [...network.feeds.values()].filter(
    ({ isDemanded, definition }) => isDemanded || definition.kind === 'table' || network.isRead(definition.id),
  );
  for (const feed of feeds) await feed.discover(clock.now());
  await rounds(async () => {
    const behind: Feed[] = [];
    for (const feed of feeds) {
      if (leads(network, feed) && ++feed.turnsPassed <= MAX_TURNS_PASSED) continue;
      feed.turnsPassed = 0;
      for (let count = -1; count < inputs.length && (count < 0 || (!shouldStop() && lags(network, feed))); ) {
        count = inputs.length;
        const hasMore = await paced(feed, async (share) => {
          const reading = await feed.next(share);
          if (reading)
            inputs.push(
              await take(network, { source: feed.definition.id, partition: reading.partition }, reading.chunk),
            );
          return reading !== undefined && feed.hasMore(reading.partition);
        });
        if (hasMore && isContended) behind.push(feed);
      }
    }
    for (const runner of builders()) {
      const givesWay = behind.some(({ definition }) => !(definition.id in runner.progress.behind));
      if (givesWay && ++runner.turnsPassed <= MAX_BUILD_TURNS_PASSED) continue;
      runner.turnsPassed = 0;
      for (const feed of feeds.filter(({ definition }) => definition.id in runner.progress.behind)) {
        for (let chunks = 0; chunks < CATCH_UP_CHUNKS; chunks++) {
          await paced(runner, async (share) => {
            const input = await catchUp(network, feed, runner, share);
            if (input) inputs.push(input);
            return input?.kind === 'read' && input.to.offset < offsetIn(feed.progress.positions, input.partition);
          });
        }
      }
    }
  });

  for (const feed of feeds) {
    const watermark = feed.nextWatermark(clock.now());
    if (watermark === undefined) continue;
    const input = { kind: 'watermark', relation: feed.definition.id, watermark } as const;
    await network.advance(input);
    inputs.push(input);
  }
  return inputs;
}

/**
 * Whether a view keeps another source's rows until this one has come as far in event time. Its turn then goes on, or
 * that state would grow with the backlog.
 */
function lags(network: Network, { definition, reached }: Feed): boolean {
  if (reached === undefined) return false;
  return network.timedWith(definition.id).some((other) => (network.feeds.get(other)?.reached ?? reached) > reached);
}

/** The reverse, while the other has something to read. A step may end before a long turn does, so this one passes. */
function leads(network: Network, { definition, reached }: Feed): boolean {
  if (reached === undefined) return false;
  const others = network.timedWith(definition.id).flatMap((id) => network.feeds.get(id) ?? []);
  return others.some((other) => other.hasBacklog && (other.reached ?? reached) < reached);
}

/** Takes the next chunk for a view that is behind the shared reader. A partition that is gone is no part of a new view. */
async function catchUp(network: Network, feed: Feed, runner: Runner, share: number): Promise<Input | undefined> {
  const [source, view] = [feed.definition.id, runner.id];
  const own = runner.progress.behind[source];
  if (!own || !runner.isBuilding || runner.isScanning || feed.error) return undefined;
  const shared = feed.progress.positions;
  const partition = Object.keys(shared).find((name) => offsetIn(own, name) < shared[name].offset);
  if (partition === undefined) return undefined;
  if (!feed.has(partition) && offsetIn(own, partition) === 0) {
    const input = { kind: 'skip', source, view, partition } as const;
    network.skip(input);
    return input;
  }
  const chunk = await feed.read(own, partition, shared[partition].offset, true, share);
  if (chunk) return take(network, { source, view, partition }, chunk);
  if (!feed.error) feed.fail(lostPartition(partition));
  return undefined;
}

async function take(network: Network, origin: Origin, chunk: Admitted): Promise<ReadInput> {
  await network.read(origin, chunk);
  return { kind: 'read', ...origin, to: chunk.to };
}
