/** The waits around a commit that changes the catalog: replacements are built before it, and new views after it. */

import type { SchemaWork } from '../transactions/block.ts';
import { awaitBuilds } from './builds.ts';
import { readyReplacements } from './replace/readying.ts';
import type { Running } from './statement.ts';

export function schemaWork(running: Running): SchemaWork {
  return {
    beforehand: (transaction) => readyReplacements(running, transaction),
    afterwards: (transaction, before) => awaitBuilds(running, transaction, before),
  };
}
