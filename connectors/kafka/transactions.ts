/**
 * A transactional producer that records a step with each commit, as the offset of a consumer group.
 *
 * 1. `start` takes a new epoch of the transactional id. That fences any earlier producer, and ends its transaction.
 * 2. Only then does it read the step, waiting out a commit that is still being written.
 * 3. `send` adds a partition to the transaction before writing to it. Sequence numbers make a second try harmless.
 * 4. `commit` adds the group's offset to the transaction, and ends it. The records and the step appear together.
 */

import {
  addOffsetsToTxnV1,
  addPartitionsToTxnV1,
  createAPI,
  endTxnV1,
  initProducerIdV1,
  offsetFetchV7,
  produceV7,
  txnOffsetCommitV2,
  Writer,
} from '@platformatic/kafka';
import type { BatchBuilder, Producer } from './batch.ts';
import { Broker, REQUEST_TIMEOUT_MS } from './broker.ts';
import { byLeader, Cluster } from './cluster.ts';
import type { Codec } from './codecs.ts';
import type { Address, Settings } from './settings.ts';
import { persist, settlesWithin } from './waiting.ts';

/** A new cluster makes the coordinators' topics when they are first asked for. */
const COORDINATOR_MS = 30_000;
const ABORT_MS = 2000;
const ALL_REPLICAS = -1;
const SEQUENCE_LIMIT = 2 ** 31;

export interface ProducerPlan {
  readonly settings: Settings;
  readonly transactionalId: string;
  readonly group: string;
  readonly timeoutMs: number;
  readonly codec: Codec;
}

type ProduceRequest = [transactionalId: string, topic: string, batches: readonly (readonly [number, Buffer])[]];

/** The library would want an object for every record. */
function produceRequest(...[transactionalId, topic, batches]: ProduceRequest): Writer {
  const out = Writer.create().appendString(transactionalId, false).appendInt16(ALL_REPLICAS);
  out
    .appendInt32(REQUEST_TIMEOUT_MS / 2)
    .appendInt32(1)
    .appendString(topic, false)
    .appendInt32(batches.length);
  for (const [partition, bytes] of batches) out.appendInt32(partition).appendInt32(bytes.length).append(bytes);
  return out;
}

const RAW_PRODUCE = createAPI<ProduceRequest, produceV7.ProduceResponse>(
  produceV7.api.key,
  produceV7.api.version,
  produceRequest,
  produceV7.parseResponse,
  false,
  false,
);

export class TransactionalProducer {
  readonly #plan: ProducerPlan;
  readonly #cluster: Cluster;
  readonly #coordinators: { group?: Address; transaction?: Address } = {};
  /** By partition. */
  readonly #sequences: number[] = [];
  /** The partitions in the open transaction. */
  readonly #added = new Set<number>();
  #producer: Producer = { producerId: -1n, producerEpoch: -1 };

  constructor(plan: ProducerPlan) {
    this.#plan = plan;
    this.#cluster = new Cluster(plan.settings);
  }

  countPartitions(): Promise<number> {
    return this.#cluster.withLayout(async ({ leaders }) => leaders.length, { anew: true });
  }

  /** Returns the last step that was committed, if Kafka still has it. */
  async start(): Promise<number | undefined> {
    const { transactionalId, group, timeoutMs, settings } = this.#plan;
    this.#producer = await this.#atCoordinator('transaction', (broker) =>
      broker.ask(`start producer "${transactionalId}"`, initProducerIdV1.api, transactionalId, timeoutMs),
    );
    const wanted = [{ groupId: group, topics: [{ name: settings.topic, partitionIndexes: [0] }] }];
    const { topics } = await this.#atCoordinator('group', (broker) =>
      broker.ask(`read the offset of group "${group}"`, offsetFetchV7.api, wanted, true),
    );
    const step = Number(topics[0].partitions[0].committedOffset);
    return step < 0 ? undefined : step;
  }

  /** Writes one batch to each of some partitions. */
  async send(builders: ReadonlyMap<number, BatchBuilder>): Promise<void> {
    const { transactionalId, codec, settings } = this.#plan;
    const action = `write to topic "${settings.topic}"`;
    await this.#addPartitions(
      [...builders.keys()].filter((partition) => !this.#added.has(partition)),
      action,
    );
    const unsent = new Map<number, Buffer>();
    for (const [partition, builder] of builders) {
      const sequence = this.#sequences[partition] ?? 0;
      unsent.set(partition, builder.seal(this.#producer, sequence, codec, Date.now()));
      this.#sequences[partition] = (sequence + builder.count) % SEQUENCE_LIMIT;
    }
    await this.#cluster.withLayout(async (layout) => {
      const writes = byLeader(layout).map(async ({ leader, partitions }) => {
        const batches = [...unsent].filter(([partition]) => partitions.includes(partition));
        if (batches.length === 0) return;
        await this.#cluster.broker(leader, 'data').ask(action, RAW_PRODUCE, transactionalId, settings.topic, batches);
        for (const [partition] of batches) unsent.delete(partition);
      });
      await Promise.allSettled(writes);
      await Promise.all(writes);
    });
  }

  async #addPartitions(partitions: number[], action: string): Promise<void> {
    if (partitions.length === 0) return;
    const { transactionalId, settings } = this.#plan;
    const request = {
      ...this.#producer,
      transactionalId,
      verifyOnly: false,
      topics: [{ name: settings.topic, partitions }],
    };
    for (const partition of partitions) this.#added.add(partition);
    await this.#atCoordinator('transaction', (broker) => broker.ask(action, addPartitionsToTxnV1.api, [request]));
  }

  async commit(step: number): Promise<void> {
    const { transactionalId: id, group, settings } = this.#plan;
    const { producerId, producerEpoch } = this.#producer;
    const action = `commit transaction "${id}"`;
    const partitions = [{ partitionIndex: 0, committedOffset: BigInt(step), committedLeaderEpoch: -1 }];
    const topics = [{ name: settings.topic, partitions }];
    await this.#atCoordinator('transaction', (broker) =>
      broker.ask(action, addOffsetsToTxnV1.api, id, producerId, producerEpoch, group),
    );
    await this.#atCoordinator('group', (broker) =>
      broker.ask(action, txnOffsetCommitV2.api, id, group, producerId, producerEpoch, -1, '', null, topics),
    );
    await this.#atCoordinator('transaction', (broker) =>
      broker.ask(action, endTxnV1.api, id, producerId, producerEpoch, true),
    );
    this.#added.clear();
  }

  /** An open transaction holds up the topic's consumers, so it is aborted, if that can be done in a moment. */
  async close(): Promise<void> {
    // Whatever call is under way must get no further, or it could commit what follows the abort.
    this.#cluster.close();
    const { transaction } = this.#coordinators;
    if (this.#added.size === 0 || !transaction) return;
    this.#added.clear();
    const { transactionalId, settings } = this.#plan;
    const { producerId, producerEpoch } = this.#producer;
    const broker = new Broker(transaction, settings);
    await settlesWithin(ABORT_MS, broker.ask('abort', endTxnV1.api, transactionalId, producerId, producerEpoch, false));
    broker.close();
  }

  #atCoordinator<T>(kind: 'group' | 'transaction', work: (broker: Broker) => Promise<T>): Promise<T> {
    const id = kind === 'group' ? this.#plan.group : this.#plan.transactionalId;
    return persist(COORDINATOR_MS, async (isRetry) => {
      const address = (!isRetry && this.#coordinators[kind]) || (await this.#cluster.coordinator(kind, id));
      this.#coordinators[kind] = address;
      return work(this.#cluster.broker(address, 'control'));
    });
  }
}
