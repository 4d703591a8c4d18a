/** Estimates how far builds have got, from 0 to 1. Each input counts the same, whatever its size. */

import { homeOf } from '../../catalog/definition.ts';
import { rowsTable } from '../tables.ts';
import type { Network } from './network.ts';
import type { Runner } from './runner.ts';

export function builtShare({ catalog, feeds, lsm }: Network, runners: readonly Runner[]): number {
  const shares = runners.flatMap(({ inputs, progress: { scans, scannedBytes, behind } }) =>
    inputs.map((id) => {
      const input = catalog.find(id);
      if (input?.kind === 'source') return feeds.get(id)?.shareRead(behind[id]) ?? 1;
      if (!input || !(id in scans)) return 1;
      return Math.min(1, (scannedBytes?.[id] ?? 0) / Math.max(1, lsm.tree(rowsTable(homeOf(input))).entryBytes));
    }),
  );
  return shares.length > 0 ? shares.reduce((sum, share) => sum + share) / shares.length : 1;
}
