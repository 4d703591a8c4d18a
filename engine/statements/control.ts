/** Statements about the session itself: transactions, SET, SHOW and DISCARD. */

import type { DiscardStmt, Node, TransactionStmt, VariableSetStmt, VariableShowStmt } from 'libpg-query';
import { quoteIdentifier } from '../../functions/strings/quote.ts';
import { expect, match, mistake } from '../../planner/bind/syntax.ts';
import { SqlState, unsupported } from '../../types/errors.ts';
import { Types } from '../../types/type.ts';
import { flag, isolationNamed, properName, unrecognized } from '../settings.ts';
import { isolationOf } from '../transactions/block.ts';
import { schemaWork } from './committing.ts';
import { type Command, listing, type Running } from './statement.ts';
import { dropTemporarySchema } from './temporary.ts';

export function textOf(node: Node | undefined): string {
  const cast = match(node, 'TypeCast');
  if (cast) return `INTERVAL '${textOf(cast.arg)}'`;
  const { sval, ival, fval, boolval } = expect(node, 'A_Const');
  return sval ? (sval.sval ?? '') : String(fval?.fval ?? (boolval ? (boolval.boolval ?? false) : (ival?.ival ?? 0)));
}

function setMode({ transaction, block, engine }: Running, name: string, value: string): void {
  if (name === 'transaction_isolation') {
    const isolation = isolationOf(isolationNamed(value));
    if (transaction.hasQueried && isolation !== transaction.isolation) {
      throw mistake(SqlState.activeTransaction, 'SET TRANSACTION ISOLATION LEVEL must be called before any query');
    }
    if (block.hasSavepoint && isolation !== transaction.isolation)
      throw mistake(
        SqlState.activeTransaction,
        'SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction',
      );
    transaction.isolation = isolation;
  } else if (name === 'transaction_read_only') {
    const isReadOnly = flag(value, name) === 'on';
    if (!isReadOnly && engine.following())
      throw mistake(SqlState.featureNotSupported, 'cannot set transaction read-write mode during recovery');
    if (transaction.isReadOnly && !isReadOnly && block.hasSavepoint)
      throw mistake(
        SqlState.activeTransaction,
        'cannot set transaction read-write mode inside a read-only transaction',
      );
    if (transaction.isReadOnly && !isReadOnly && transaction.hasQueried)
      throw mistake(SqlState.activeTransaction, 'transaction read-write mode must be set before any query');
    transaction.isReadOnly = isReadOnly;
  }
  // DEFERRABLE matters only under SERIALIZABLE.
}

function modesOf(options: readonly Node[] = []): [name: string, value: string][] {
  return options.map((option) => expect(option, 'DefElem')).map(({ defname = '', arg }) => [defname, textOf(arg)]);
}

export function transactionControl({ kind, options, savepoint_name: name = '', chain }: TransactionStmt): Command {
  return {
    async run(running) {
      const { block, transaction, notice } = running;
      const needBlock = (statement: string): void => {
        if (block.status === 'I')
          throw mistake(SqlState.noActiveTransaction, `${statement} can only be used in transaction blocks`);
      };
      switch (kind) {
        case 'TRANS_STMT_BEGIN':
        case 'TRANS_STMT_START':
          if (block.status !== 'I')
            notice('WARNING', SqlState.activeTransaction, 'there is already a transaction in progress');
          for (const mode of modesOf(options)) setMode(running, ...mode);
          block.status = 'T';
          return kind === 'TRANS_STMT_BEGIN' ? 'BEGIN' : 'START TRANSACTION';
        case 'TRANS_STMT_COMMIT':
        case 'TRANS_STMT_ROLLBACK': {
          const commits = kind === 'TRANS_STMT_COMMIT' && block.status !== 'E';
          if (chain) needBlock('AND CHAIN');
          if (block.status === 'I')
            notice('WARNING', SqlState.noActiveTransaction, 'there is no transaction in progress');
          if (commits) await block.commit(schemaWork(running));
          else block.rollBack();
          if (chain) {
            Object.assign(block.transaction, { isolation: transaction.isolation, isReadOnly: transaction.isReadOnly });
            block.status = 'T';
          }
          return commits ? 'COMMIT' : 'ROLLBACK';
        }
        case 'TRANS_STMT_SAVEPOINT':
          needBlock('SAVEPOINT');
          block.save(name);
          return 'SAVEPOINT';
        case 'TRANS_STMT_RELEASE':
          needBlock('RELEASE SAVEPOINT');
          block.release(name);
          return 'RELEASE';
        case 'TRANS_STMT_ROLLBACK_TO':
          needBlock('ROLLBACK TO SAVEPOINT');
          block.rollBackTo(name);
          return 'ROLLBACK';
        default:
          throw unsupported('two-phase commit');
      }
    },
  };
}

export function set({ kind, name = '', args = [], is_local }: VariableSetStmt): Command {
  return {
    run(running) {
      const { settings } = running;
      if (kind === 'VAR_RESET_ALL') settings.resetAll();
      else if (name === 'TRANSACTION') for (const mode of modesOf(args)) setMode(running, ...mode);
      else if (name === 'SESSION CHARACTERISTICS') {
        for (const [mode, value] of modesOf(args))
          if (mode !== 'transaction_deferrable') settings.set(`default_${mode}`, value);
      } else if (kind === 'VAR_SET_MULTI') throw unsupported(`SET ${name}`);
      else if (name === 'transaction_isolation' || name === 'transaction_read_only')
        setMode(running, name, kind === 'VAR_SET_VALUE' ? args.map(textOf).join() : settings.get(`default_${name}`));
      else if (kind !== 'VAR_SET_CURRENT') {
        const words = args
          .map(textOf)
          .map((word) => (name === 'search_path' && word !== '' ? quoteIdentifier(word) : word));
        settings.set(name, kind === 'VAR_SET_VALUE' ? words.join(', ') : undefined, is_local);
      }
      return kind?.startsWith('VAR_RESET') ? 'RESET' : 'SET';
    },
  };
}

export function show({ name = '' }: VariableShowStmt): Command {
  if (name === 'all') {
    const columns = ['name', 'setting'].map((column) => ({ name: column, type: Types.text }));
    return listing(columns, 'SHOW', ({ settings }) =>
      [...settings.shown].map(([key, value]) => [properName(key), value]),
    );
  }
  return listing([{ name: properName(name), type: Types.text }], 'SHOW', ({ block }) => {
    const value = block.setting(name);
    if (value === undefined) throw unrecognized(name);
    return [[value]];
  });
}

export function discard({ target = 'DISCARD_ALL' }: DiscardStmt): Command {
  return {
    async run(running) {
      const { block, settings } = running;
      if (target === 'DISCARD_ALL') {
        if (block.status !== 'I')
          throw mistake(SqlState.activeTransaction, 'DISCARD ALL cannot run inside a transaction block');
        settings.discard();
        running.resetSession();
      }
      if (target === 'DISCARD_ALL' || target === 'DISCARD_TEMP') await dropTemporarySchema(running);
      return target.replace('_', ' ');
    },
  };
}
