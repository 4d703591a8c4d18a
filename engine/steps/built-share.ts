/** Estimates how far builds have got, from 0 to 1, by the rows of their inputs. */

import { homeOf } from '../../catalog/definition.ts';
import { rowsTable, USUAL_ROW_BYTES } from '../tables.ts';
import type { Network } from './network.ts';
import type { Runner } from './runner.ts';

export function builtShare({ catalog, feeds, lsm }: Network, runners: readonly Runner[]): number {
  let [rows, left] = [0, 0];
  for (const { inputs, progress } of runners) {
    for (const input of inputs.flatMap((id) => catalog.find(id) ?? [])) {
      const feed = input.kind === 'source' ? feeds.get(input.id) : undefined;
      const bytes = lsm.tree(rowsTable(homeOf(input))).entryBytes;
      const unscanned = input.id in progress.scans ? Math.max(0, bytes - (progress.scannedBytes?.[input.id] ?? 0)) : 0;
      rows += feed?.rowsAfter({}) ?? bytes / USUAL_ROW_BYTES;
      left += feed?.rowsAfter(progress.behind[input.id]) ?? unscanned / USUAL_ROW_BYTES;
    }
  }
  return 1 - left / Math.max(1, rows);
}
