/** Apache Flink, tuned for throughput. Maven fetches it, and Job.java runs each query in a JVM of its own. */

import { join } from 'node:path';
import { BANNED_WORDS } from '../../examples/chat-moderation/messages.ts';
import { UTF8_MESSAGES } from '../chat.ts';
import { type Input, tableFolder } from '../input.ts';
import { buildWithMaven, type Jvm, versionOf, withJvm } from '../java.ts';
import { CORES } from '../machine.ts';
import { columnList } from '../nexmark/tables.ts';
import { FLINK_SQL, type Query, SIDE_INPUT_ROWS, type Table, watermarkClause } from '../query.ts';
import {
  CHECKPOINT_SECONDS,
  type Change,
  MEMORY_GB,
  quoted,
  type System,
  withStateFolder,
  writtenRows,
} from '../system.ts';

const TYPE_NAMES = { bigint: 'BIGINT', text: 'STRING', timestamp: 'TIMESTAMP(3)' };

const MEMORY_MB = MEMORY_GB * 1024;

type Settings = Readonly<Record<string, string | number | boolean>>;

/** Where Flink keeps its state. */
export interface Backend {
  readonly name: string;
  readonly mayFail: boolean;
  /** The rest of the memory is the heap's. */
  readonly managedMb: number;
  readonly settings: Settings;
}

export const ROCKSDB: Backend = {
  name: 'RocksDB',
  mayFail: false,
  managedMb: MEMORY_MB / 2,
  settings: { 'state.backend.type': 'rocksdb', 'execution.checkpointing.incremental': true },
};

export const HEAP: Backend = {
  name: 'heap',
  mayFail: true,
  // Only the buffers of window aggregates use it.
  managedMb: 512,
  settings: {
    'state.backend.type': 'hashmap',
    // Each checkpoint writes all the state, so those of a large one would follow each other without a break.
    'execution.checkpointing.min-pause': `${CHECKPOINT_SECONDS}s`,
    // A long collection is not a lost task manager.
    'heartbeat.timeout': '10min',
  },
};

function settings(backend: Backend, stateFolder: string): Settings {
  return {
    ...backend.settings,
    'parallelism.default': CORES,
    'taskmanager.memory.managed.size': `${backend.managedMb}m`,
    'table.local-time-zone': 'UTC',
    'pipeline.object-reuse': true,
    'table.exec.mini-batch.enabled': true,
    'table.exec.mini-batch.allow-latency': '2s',
    'table.exec.mini-batch.size': 50_000,
    'table.optimizer.agg-phase-strategy': 'TWO_PHASE',
    'execution.checkpointing.interval': `${CHECKPOINT_SECONDS}s`,
    'execution.checkpointing.dir': `file://${stateFolder}/checkpoints`,
    // A restart would hide a failure inside a slow time.
    'restart-strategy.type': 'none',
  };
}

/** One system for each backend. With none, it needs no Java. */
export function flinks(backends: readonly Backend[]): System[] {
  if (backends.length === 0) return [];
  const classPath = buildWithMaven('flink');
  return backends.map((backend) => flink(backend, classPath));
}

function flink(backend: Backend, classPath: string): System {
  function withJob<T>(
    args: readonly string[],
    deadline: AbortSignal,
    use: (jvm: Jvm, outputFolder: string) => Promise<T>,
  ): Promise<T> {
    return withStateFolder((folder) => {
      const outputFolder = join(folder, 'output');
      const options = [
        `-Xmx${MEMORY_MB - backend.managedMb}m`,
        '--add-opens=java.base/java.util=ALL-UNNAMED',
        `-Djava.io.tmpdir=${folder}`,
        `-Doutput=${outputFolder}`,
        ...Object.entries(settings(backend, folder)).map(([name, value]) => `-Dflink.${name}=${value}`),
      ];
      return withJvm([...options, '-cp', classPath, 'Job', ...args], deadline, (jvm) => use(jvm, outputFolder));
    });
  }

  return {
    name: `Flink ${versionOf('flink-runtime', classPath)}, ${backend.name}`,
    mayFail: backend.mayFail,
    measure: (query, input, deadline) =>
      withJob([query.writesFiles ? 'write' : 'discard', ...statements(query, input)], deadline, (jvm) => jvm.time()),
    answer: (query, input, deadline) =>
      withJob([query.writesFiles ? 'write' : 'print', ...statements(query, input)], deadline, async (jvm, output) => {
        const lines = await jvm.readUntil('finished');
        return query.writesFiles ? writtenRows(output) : lines.map(parseChange);
      }),
  };
}

function statements(query: Query, input: Input): string[] {
  return [query.sql(FLINK_SQL), ...query.tables.map((table) => tableDefinition(table, query, input))];
}

function tableDefinition(table: Table, query: Query, input: Input): string {
  const files = (name: string, format: string): string =>
    `WITH ('connector' = 'filesystem', 'path' = ${quoted(tableFolder(input, name))}, 'format' = '${format}')`;
  switch (table) {
    case 'side_input':
      return `
        CREATE TABLE side_input (id BIGINT, label STRING)
        WITH ('connector' = 'side-input', 'rows' = '${SIDE_INPUT_ROWS}')`;
    case 'banned_words':
      return `
        CREATE VIEW banned_words AS
        SELECT CAST(word AS STRING) AS word FROM (VALUES (${BANNED_WORDS.map(quoted).join('), (')})) AS words (word)`;
    case 'messages':
      return `
        CREATE TABLE messages (
          sentiment INT, id BIGINT, date_text STRING, flag STRING, author STRING, body STRING,
          sent_at AS TO_TIMESTAMP(date_text, 'EEE MMM dd HH:mm:ss zzz yyyy')
        ) ${files(UTF8_MESSAGES, 'csv')}`;
    default: {
      const columns = [
        columnList(table, TYPE_NAMES),
        ...(query.tables.includes('side_input') ? ['arrival AS PROCTIME()'] : []),
        ...(query.windowed ? [watermarkClause(FLINK_SQL)] : []),
      ];
      return `CREATE TABLE ${table} (${columns.join(', ')}) ${files(table, 'json')}`;
    }
  }
}

function parseChange(line: string): Change {
  const tab = line.indexOf('\t');
  return [Number(line.slice(0, tab)), line.slice(tab + 1)];
}
