/** The command line of `npm run bench`. */

import { Command, InvalidArgumentError, Option } from 'commander';
import { parseCount } from './arguments.ts';
import { CHAT } from './chat.ts';
import type { Sizes } from './files.ts';
import type { KafkaOptions } from './kafka/contest.ts';
import { KAFKA_QUERIES } from './kafka/queries.ts';
import { QUERIES as NEXMARK } from './nexmark/queries.ts';

const SYSTEMS = ['freshet', 'flink', 'flink-heap', 'kafka-streams'] as const;
export type SystemName = (typeof SYSTEMS)[number];

const GROUPS = new Map(
  Object.entries({ nexmark: NEXMARK, chat: [CHAT], kafka: KAFKA_QUERIES }).map(([group, queries]) => [
    group,
    queries.map((query) => query.name),
  ]),
);
const QUERY_NAMES = [...GROUPS.values()].flat();
const COMPRESSIONS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

export interface Options extends Sizes, KafkaOptions {
  readonly queries?: readonly string[];
  readonly only: readonly SystemName[];
  /** The greatest first. */
  readonly workers?: readonly number[];
  readonly check?: true;
  readonly profile?: true;
}

export function benchCommand(): Command {
  return new Command('npm run bench --')
    .description('Time Freshet, Flink and Kafka Streams in turn, on the same input and cores.')
    .option('--queries <names>', `such as q1,q20, or the groups ${[...GROUPS.keys()]} (default: all)`, parseQueries)
    .option('--events <count>', "the size of Nexmark's timed input", parseCount, 5_000_000)
    .option('--messages <count>', "the size of the chat's timed input", parseCount, 1_600_000)
    .option('--runs <count>', 'runs of each query on each system', parseCount, 3)
    .addOption(new Option('--only <systems>', `some of ${SYSTEMS}`).argParser(parseSystems).default(SYSTEMS, 'all'))
    .option('--workers <counts>', 'such as 1,2: run Freshet with each, as a system of its own', parseWorkers)
    .option('--timeout-seconds <count>', 'stop a run that takes longer', parseCount, 3600)
    .addOption(new Option('--compression <codec>', "of Kafka's messages").choices(COMPRESSIONS).default('none'))
    .option('--check', 'compare answers on a small input, and print no times')
    .option('--profile', "print where Freshet's main thread spends its time");
}

function parseQueries(list: string): string[] {
  const names = list.split(',').flatMap((name) => GROUPS.get(name) ?? [name]);
  if (names.every((name) => QUERY_NAMES.includes(name))) return [...new Set(names)];
  throw new InvalidArgumentError(`The queries are ${QUERY_NAMES}, and their groups ${[...GROUPS.keys()]}.`);
}

function parseSystems(list: string): SystemName[] {
  return list.split(',').map((name) => {
    const system = SYSTEMS.find((known) => known === name);
    if (system !== undefined) return system;
    throw new InvalidArgumentError(`The systems are ${SYSTEMS}.`);
  });
}

function parseWorkers(list: string): number[] {
  return [...new Set(list.split(',').map(parseCount))].sort((a, b) => b - a);
}
