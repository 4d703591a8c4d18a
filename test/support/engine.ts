/** The real engine in this process, on a store in memory, with results as the text that a client would get. */

import { openDatabase } from '../../engine/database.ts';
import { decodeLog, encodeLog } from '../../storage/log/format.ts';
import { merge } from '../../storage/lsm/merge.ts';
import { rowsOf } from '../../types/batch.ts';
import { codecOf } from '../../types/codecs.ts';
import { MemoryStore } from './memory-store.ts';
import { workersHere } from './workers.ts';

/** So small that every step evicts all state, every write is flushed, statements spill, and any key with three rows is paged. */
export const TINY = {
  batchRows: 1,
  poolBytes: 0,
  writeBackBytes: 1,
  residentEntries: 2,
  memtableBytes: 512,
  blockCacheBytes: 2048,
  indexCacheBytes: 8192,
  pieceBytes: 1,
  spillBytes: 1024,
  commitBytes: 256,
  chunkBytes: 64,
  scanRows: 3,
  stepMs: 0,
};

/** A local log tail that survives the engine that wrote it. */
export function memoryTail() {
  let held: Buffer[] = [];
  return {
    async read() {
      if (held.length === 0) return undefined;
      const { writer, records } = decodeLog('tail', Buffer.concat(held), 'tail');
      return { writer, records: [...records] };
    },
    async setAside() {
      held = [];
      return 'aside';
    },
    async append(writer, records, fresh) {
      held = fresh || held.length === 0 ? [encodeLog('tail', writer, records)] : [...held, ...records];
    },
    async close() {},
  };
}

export class Client {
  notices = [];
  #session;

  constructor(database, user = 'freshet') {
    this.#session = database.connect(
      { user, database: 'freshet' },
      { notice: (notice) => this.notices.push(notice), parameter() {} },
    );
  }

  get status() {
    return this.#session.status;
  }

  /** Runs a text, with parameters in their text forms, and returns the last statement's `{ columns, rows, tag }`. */
  async run(text, values = []) {
    const session = this.#session;
    let last = { columns: [], rows: [], tag: '' };
    try {
      for (const statement of await session.parse(text)) {
        const prepared = await session.prepare(statement, []);
        const parameters = values.map(
          (value, i) => value && codecOf(prepared.parameterTypes[i]).parse(value, session.context),
        );
        const { batches, tag } = await session.execute(prepared, parameters);
        const columns = prepared.columns ?? [];
        const rows = [];
        for (let step = await batches.next(); !step.done; step = await batches.next()) {
          for (const row of rowsOf(step.value)) {
            rows.push(
              row.map((value, i) => (value === null ? null : codecOf(columns[i].type).format(value, session.context))),
            );
          }
        }
        last = { columns, rows, tag: tag(rows.length) };
      }
    } catch (error) {
      session.fail();
      throw error;
    } finally {
      await session.sync();
    }
    return last;
  }

  async rows(text) {
    return (await this.run(text)).rows;
  }

  cancel() {
    this.#session.cancel();
  }

  close() {
    this.#session.close();
  }
}

export class TestDatabase {
  /** What the engine has logged as errors. */
  faults = [];
  database;
  client;
  options;
  scratch;

  static async open(options = {}) {
    const opened = new TestDatabase();
    opened.options = { store: new MemoryStore(), tail: memoryTail(), ...options };
    await opened.reopen();
    return opened;
  }

  async reopen() {
    this.scratch = new MemoryStore();
    const logger = { info() {}, warn() {}, error: (message) => this.faults.push(message) };
    const defaults = { logFolder: '', memoryBytes: 2 ** 30, checkpointIntervalMs: 3_600_000, logger, merge };
    this.database = await openDatabase({
      ...defaults,
      scratch: this.scratch,
      startWorker: workersHere(),
      ...this.options,
    });
    this.client = this.connect();
  }

  connect(user) {
    return new Client(this.database, user);
  }

  run(text) {
    return this.client.run(text);
  }

  rows(text) {
    return this.client.rows(text);
  }

  /** Stops with no checkpoint, and recovers. */
  async crash() {
    await this.database.abandon();
    await this.reopen();
  }

  async restart() {
    await this.database.close();
    await this.reopen();
  }

  close() {
    return this.database.abandon();
  }
}
