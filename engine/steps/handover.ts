/** Tells all who have had a view's old rows how its new ones differ: its readers, its subscribers and its change log. */

import { type StoredRelation, typesOf } from '../../catalog/definition.ts';
import { storedRows } from '../../executor/stored-rows.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import { Run } from '../../storage/lsm/run.ts';
import type { Tree } from '../../storage/lsm/tree.ts';
import { nullColumn } from '../../types/column.ts';
import type { Network } from './network.ts';
import type { Difference } from './record.ts';
import type { Runner } from './runner.ts';

export interface Handover extends Omit<Difference, 'draft'> {
  /** The draft's definition and rows. */
  readonly layout: StoredRelation;
  readonly tree: Tree;
}

/** The view has its new definition. No reader uses a column that the difference lacks. */
export async function handOver(
  { runners, taps, tuning, current, lsm, pause }: Network,
  { view, positions, layout, tree }: Handover,
  readers: readonly Runner[],
): Promise<void> {
  const { definition, log, progress } = runners.get(view) as Runner;
  const keptLog = (progress.log?.holdsAfter ?? 0) < current.step ? log : undefined;
  if (readers.length === 0 && !keptLog && !taps.isTapped(view)) return;
  const stored = storedRows(layout);
  for await (const batch of stored.read([tree.scan()], tuning.batchRows)) {
    const columns = typesOf(definition).map(
      (type, i) => batch.columns[positions.indexOf(i)] ?? nullColumn(type, batch.length),
    );
    const changes = { ...batch, columns };
    keptLog?.write(changes, current.step, current.at);
    if (taps.isTapped(view)) {
      const entries = new EntryWriter();
      stored.write(batch, entries);
      taps.write(view, { run: new Run(entries.out.written()), layout });
    }
    for (const runner of readers) await runner.pushScanned(definition as StoredRelation, changes, false);
    await Promise.all([lsm.makeRoom(), pause()]);
  }
}
