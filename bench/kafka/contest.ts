/**
 * Times systems on Nexmark's events as JSON messages in Kafka. The broker runs on the same two cores, and only while
 * these queries do. Every run's answer is compared with the one worked out from the input.
 */

import { startKafka } from '../../scripts/services/kafka.ts';
import { messageOf } from '../../types/errors.ts';
import { agreedRowCount } from '../check.ts';
import { rowsIn } from '../files.ts';
import type { Usage } from '../machine.ts';
import { nexmarkInput } from '../nexmark/input.ts';
import { filesOf } from '../nexmark/records.ts';
import type { QueryResult } from '../report.ts';
import { CACHE_FOLDER, type Change, SEED } from '../system.ts';
import { type Contender, RunFailure, type Schedule, takeTurns } from '../turns.ts';
import type { KafkaQuery } from './queries.ts';

const PARTITIONS = 4;

export interface Topics {
  /** The broker's `host:port`. */
  readonly address: string;
  /** The messages in the topics that the query reads. */
  readonly rows: number;
}

export interface KafkaSystem {
  readonly name: string;
  /** Runs the query on empty state until its result is durable, and reads that result after the clock has stopped. */
  run(query: KafkaQuery, topics: Topics, deadline: AbortSignal): Promise<{ usage: Usage; changes: Change[] }>;
}

export interface KafkaOptions extends Schedule {
  readonly events: number;
  readonly compression: string;
}

export async function* timeOnKafka(
  systems: readonly KafkaSystem[],
  queries: readonly KafkaQuery[],
  options: KafkaOptions,
): AsyncGenerator<QueryResult> {
  if (queries.length === 0) return;
  const input = nexmarkInput(CACHE_FOLDER, SEED, options.events);
  const { client, addresses, stop } = await startKafka();
  try {
    for (const table of new Set(queries.flatMap((query) => query.tables))) {
      await client.createTopic(table, PARTITIONS);
      for (const path of filesOf(input, table))
        await client.produceLines(table, path, { compression: options.compression });
    }
    for (const query of queries) {
      const topics = { address: addresses.PLAINTEXT, rows: rowsIn(input, query.tables) };
      const expected = await query.expected(input);
      const contenders = systems.map((system) => checked(system, query, topics, expected));
      yield { query, rows: topics.rows, outcomes: await takeTurns(query.name, contenders, options) };
    }
  } finally {
    await stop();
  }
}

export function checked(
  system: KafkaSystem,
  query: KafkaQuery,
  topics: Topics,
  expected: readonly Change[],
): Contender {
  return {
    system: system.name,
    async measure(deadline) {
      const { usage, changes } = await system.run(query, topics, deadline);
      try {
        agreedRowCount({ system: system.name, changes }, { system: 'the input', changes: expected });
      } catch (error) {
        throw new RunFailure('wrong answer', messageOf(error));
      }
      return usage;
    },
  };
}
