/**
 * On the main thread: deals one chain's input out among the workers by key group, and brings their results back.
 * The rows of hot keys are pre-aggregated where that can be done, so their worker gets one for each key and batch.
 */

import { typesOf } from '../../catalog/definition.ts';
import type { Chain } from '../../executor/chains.ts';
import type { Exchange, Vertex } from '../../executor/dataflow.ts';
import type { Moment } from '../../executor/horizons.ts';
import { PARTIALS_PORT, preAggregator, takesPartials } from '../../executor/operators/aggregate/partials.ts';
import { type RowKeys, rowKeys } from '../../executor/state/row-keys.ts';
import type { Lsm } from '../../storage/lsm/lsm.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { TableId } from '../../storage/lsm/tree.ts';
import { type Batch, gather } from '../../types/batch.ts';
import { asBuffer, NO_BYTES } from '../../types/bytes.ts';
import { alone, type Parcel, parcelOf, revived } from '../../types/cloning.ts';
import { type Deferred, deferred } from '../../types/deferred.ts';
import { errorOf } from '../../types/threads.ts';
import { viewContext } from '../context.ts';
import type { StatePart } from '../steps/stored-state.ts';
import { Dealer } from './dealer.ts';
import { type FromShard, MAX_WAITING_BATCHES, type Opening, type Report, type Task } from './messages.ts';
import type { Owners } from './owners.ts';
import type { ShardLink, WorkerPool } from './pool.ts';
import { answerReads } from './reads.ts';

export interface ExchangeHost {
  readonly lsm: Lsm;
  readonly pool: WorkerPool;
  readonly workers: number;
  readonly owners: Owners;
  /** Takes entries for the view's errors. */
  fail(entries: Buffer): void;
  /** The table must be dropped once every worker has finished the step. */
  expire(table: TableId): void;
}

interface Remote {
  readonly link: ShardLink;
  readonly outputs: Parcel[];
  /** Tasks that it has been given and has not done. */
  undone: number;
  /** In this step. */
  hasInput: boolean;
  parts: readonly StatePart[];
}

export class WorkerExchange implements Exchange {
  /** The tables that the others have written to, and not let go. */
  readonly written = new Set<TableId>();
  readonly dealer: Dealer;
  readonly #host: ExchangeHost;
  readonly #vertices: readonly Vertex[];
  /** By port. */
  readonly #keys: readonly RowKeys[];
  /** For the workers from one on. */
  readonly #remotes: readonly Remote[];
  /** By relation, those that the others were last told. */
  #watermarks: ReadonlyMap<number, number>;
  readonly #preAggregate: ((batch: Batch) => Batch) | undefined;
  #news: Deferred | undefined;
  #failure: { readonly cause: unknown } | undefined;

  constructor({ nodes, inputs }: Chain, vertices: readonly Vertex[], opening: Opening, host: ExchangeHost) {
    const horizons = nodes.flatMap(({ limits = [] }) => limits.map(({ horizon }) => horizon));
    const frontiers = horizons.flatMap((horizon) => ('frontier' in horizon ? horizon.frontier : []));
    const [[head], [{ node: input }]] = [nodes, inputs];
    if (takesPartials(head, input)) this.#preAggregate = preAggregator(head, input, viewContext(opening.timeZone));
    this.dealer = new Dealer(host.owners, host.workers, this.#preAggregate !== undefined);
    this.#host = host;
    this.#vertices = vertices;
    this.#keys = inputs.map(({ node, key }) => rowKeys(typesOf(node), key));
    this.#watermarks = new Map(frontiers.map(({ relation }) => [relation, NaN]));
    this.#remotes = Array.from({ length: host.workers - 1 }, (_, i) => {
      const link = host.pool.open(i + 1, opening, (message) => this.#receive(remote, message));
      const remote: Remote = { link, outputs: [], undone: 0, hasInput: false, parts: [] };
      return remote;
    });
  }

  get parts(): StatePart[] {
    return this.#remotes.flatMap(({ parts }) => parts);
  }

  scatter(port: number, batch: Batch): Batch {
    const { plain, hot } = this.dealer.deal(this.#keys[port].fill(batch));
    for (const [i, remote] of this.#remotes.entries()) {
      const [{ rows, count }, many] = [plain[i + 1], hot[i + 1]];
      remote.hasInput ||= count + many.count > 0;
      if (count > 0) this.#give(remote, { kind: 'push', port, parcel: parcelOf(batch, rows, count) });
      const partials = many.count > 0 && this.#preAggregate?.(gather(batch, many.rows, many.count));
      if (partials) this.#give(remote, { kind: 'push', port: PARTIALS_PORT, parcel: parcelOf(partials) });
      if (partials) this.#vertices[0].rowsIn += many.count - partials.length;
    }
    return plain[0].count === batch.length ? batch : gather(batch, plain[0].rows, plain[0].count);
  }

  finish({ watermark }: Moment): void {
    const before = this.#watermarks;
    const watermarks = new Map([...before.keys()].map((relation) => [relation, watermark(relation)]));
    const hasMoved = [...watermarks].some(([relation, time]) => time !== before.get(relation));
    this.#watermarks = watermarks;
    for (const remote of this.#remotes) {
      if (remote.hasInput || hasMoved) this.#give(remote, { kind: 'finish', watermarks });
      remote.hasInput = false;
    }
  }

  async *results(isFinishing: boolean): AsyncGenerator<Batch> {
    const remotes = this.#remotes;
    for (;;) {
      for (const { link } of remotes) link.poll();
      if (this.#failure) throw this.#failure.cause;
      const ready = remotes.find(({ outputs }) => outputs.length > 0);
      if (ready) {
        ready.link.post({ kind: 'taken' });
        yield* revived(ready.outputs.splice(0, 1));
      } else if (remotes.some(({ undone }) => undone > (isFinishing ? 0 : MAX_WAITING_BATCHES))) {
        await this.#nextNews();
      } else return;
    }
  }

  /** Call it between steps. Afterwards the LSM has all of the others' state. */
  async writeBack(): Promise<void> {
    for (const remote of this.#remotes) this.#give(remote, { kind: 'writeBack' });
    while (!this.#failure && this.#remotes.some(({ undone }) => undone > 0)) await this.#nextNews();
    if (this.#failure) throw this.#failure.cause;
  }

  close(): void {
    for (const { link } of this.#remotes) link.close();
  }

  #give(remote: Remote, task: Task): void {
    remote.undone++;
    remote.link.post(task);
  }

  #nextNews(): Promise<void> {
    this.#news = deferred();
    return this.#news.promise;
  }

  #receive(remote: Remote, message: FromShard): void {
    const { lsm, fail } = this.#host;
    switch (message.kind) {
      case 'errors':
        fail(asBuffer(message.entries));
        return;
      case 'write':
        this.written.add(message.table);
        lsm.write(message.table, new Run(asBuffer(message.entries)));
        return;
      case 'question':
        void this.#answer(remote, message.question, message.reads);
        return;
      case 'report':
        this.#note(remote, message.report);
        return;
      case 'output':
        remote.outputs.push(message.parcel);
        break;
      case 'done':
        remote.undone--;
        break;
      case 'failed':
        this.#failure ??= { cause: errorOf(message.fault) };
    }
    this.#news?.resolve();
  }

  async #answer({ link }: Remote, question: number, reads: Uint8Array | undefined): Promise<void> {
    const { lsm } = this.#host;
    try {
      const bytes = await (reads ? answerReads(asBuffer(reads), (table) => lsm.tree(table)) : lsm.makeRoom());
      link.post({ kind: 'answer', question, bytes: alone(bytes ?? NO_BYTES) });
    } catch (cause) {
      this.#failure ??= { cause };
      this.#news?.resolve();
    }
  }

  #note(remote: Remote, { parts, expired, work }: Report): void {
    remote.parts = parts;
    for (const table of expired) {
      this.written.delete(table);
      this.#host.expire(table);
    }
    for (const { node, rowsIn, rowsOut, busyMs } of work) {
      const vertex = this.#vertices.find((each) => each.node.id === node);
      if (!vertex) continue;
      vertex.rowsIn += rowsIn;
      vertex.rowsOut += rowsOut;
      vertex.busyMs += busyMs;
    }
  }
}
