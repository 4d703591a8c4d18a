/** ALTER SYSTEM. Its one setting is stored with the database, so it outlasts a restart and reaches standbys. */

import type { AlterSystemStmt } from 'libpg-query';
import { denied } from '../../catalog/access.ts';
import type { TheDatabase } from '../../catalog/definition.ts';
import { DATABASE_ID } from '../../catalog/system.ts';
import { mistake, required } from '../../planner/bind/syntax.ts';
import { SqlState, unsupported } from '../../types/errors.ts';
import { MAX_WORKERS } from '../../types/limits.ts';
import { textOf } from './control.ts';
import { definition } from './define.ts';
import type { Command } from './statement.ts';

export function alterSystem({ setstmt }: AlterSystemStmt): Command {
  const { kind, name = 'workers', args = [] } = required(setstmt);
  if (name !== 'workers') throw unsupported(`ALTER SYSTEM for "${name}"`, { hint: 'It can set only workers.' });
  const workers = kind === 'VAR_SET_VALUE' ? countOf(args.map(textOf).join()) : undefined;
  return definition('ALTER SYSTEM', async (running) => {
    if (!running.access.isSuperuser) throw denied('permission denied to set parameter "workers"');
    await running.lockObject(DATABASE_ID, 'exclusive');
    running.transaction.edit({ put: { ...(running.catalog.get(DATABASE_ID) as TheDatabase), workers } });
    const { maxStateWorkers } = running.engine.tuning;
    if (workers === undefined || workers <= maxStateWorkers) return;
    running.notice('NOTICE', SqlState.successfulCompletion, `only ${maxStateWorkers} of the workers will hold state`, {
      hint: 'Each needs 512MB of --memory.',
    });
  });
}

function countOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_WORKERS) return Number(text);
  const hint = `Give a number from 1 to ${MAX_WORKERS}.`;
  throw mistake(SqlState.invalidParameterValue, `invalid value for parameter "workers": "${text}"`, undefined, hint);
}
