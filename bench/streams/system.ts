/** Kafka Streams, tuned for throughput. Maven fetches it, and Job.java runs each query in a JVM of its own. */

import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { buildWithMaven, versionOf, withJvm } from '../java.ts';
import type { KafkaSystem } from '../kafka/contest.ts';
import { CORES } from '../machine.ts';
import { CHECKPOINT_SECONDS, type Change, MEMORY_GB, withStateFolder } from '../system.ts';

const MB = 2 ** 20;

function settings(address: string, stateFolder: string): Record<string, string | number | boolean> {
  return {
    'application.id': `bench-${randomUUID()}`,
    'bootstrap.servers': address,
    'state.dir': join(stateFolder, 'state'),
    'enable.metrics.push': false,
    'processing.guarantee': 'exactly_once_v2',
    'num.stream.threads': CORES,
    'commit.interval.ms': CHECKPOINT_SECONDS * 1000,
    'producer.transaction.timeout.ms': 300_000,
    // An aggregate then writes each group to its store and changelog once a commit, and not once a record.
    'statestore.cache.max.bytes': 1024 * MB,
    // The join's answer does not depend on the order of its inputs, so neither need wait for the other.
    'max.task.idle.ms': -1,
    'producer.batch.size': MB / 4,
    'consumer.max.partition.fetch.bytes': 4 * MB,
    'consumer.max.poll.records': 10_000,
    'buffered.records.per.partition': 20_000,
  };
}

export function kafkaStreams(): KafkaSystem {
  const classPath = buildWithMaven('streams');
  return {
    name: `Kafka Streams ${versionOf('kafka-streams', classPath)}`,
    run: (query, { address, rows }, deadline) =>
      withStateFolder((folder) => {
        // Half of the memory is the heap's, and half is RocksDB's.
        const options = [
          `-Xmx${MEMORY_GB / 2}g`,
          `-Drocksdb.bytes=${(MEMORY_GB / 2) * 1024 * MB}`,
          `-Djava.io.tmpdir=${folder}`,
          '-Dorg.slf4j.simpleLogger.defaultLogLevel=error',
        ];
        const pairs = Object.entries(settings(address, folder)).map(([name, value]) => `${name}=${value}`);
        const args = [...options, '-cp', classPath, 'Job', query.name, String(rows), ...pairs];
        return withJvm(args, deadline, async (jvm) => {
          const usage = await jvm.time();
          const lines = await jvm.readUntil('printed');
          return { usage, changes: lines.map((line): Change => [1, line]) };
        });
      }),
  };
}
