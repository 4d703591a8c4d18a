/** The settings that SET and SHOW know. A value that we would not act on is refused. */

import { DATABASE_NAME, SUPERUSER_NAME } from '../catalog/system.ts';
import { canonicalZoneName } from '../types/datetime/zone.ts';
import { SqlError, SqlState, unsupported } from '../types/errors.ts';
import { MAX_CONNECTIONS } from '../types/limits.ts';

interface Setting {
  readonly name: string;
  readonly initial: string;
  /** Returns the value as SHOW prints it. Without it, the setting cannot be changed. */
  readonly parse?: (text: string, name: string) => string;
  /** Clients are told of its value. */
  readonly reported?: boolean;
}

function invalid(name: string, text: string, hint?: string): SqlError {
  return new SqlError(SqlState.invalidParameterValue, `invalid value for parameter "${name}": "${text}"`, { hint });
}

function anything(text: string): string {
  return text;
}

const TRUTHS: Readonly<Record<string, string>> = { true: 'on', yes: 'on', 1: 'on', false: 'off', no: 'off', 0: 'off' };

function oneOf(...choices: string[]): NonNullable<Setting['parse']> {
  return (text, name) => {
    const word = text.toLowerCase();
    const choice = choices.find((option) => option === word || option === TRUTHS[word]);
    if (choice === undefined) throw invalid(name, text, `Available values: ${choices.join(', ')}.`);
    return choice;
  };
}

export const flag: NonNullable<Setting['parse']> = oneOf('on', 'off');

/** For a setting of which we have one value, which has these spellings. */
function fixed(name: string, initial: string, spellings: RegExp, reported = true): Setting {
  const parse = (text: string): string => {
    if (spellings.test(text)) return initial;
    throw unsupported(`${name} "${text}"`, { hint: `It is always "${initial}".` });
  };
  return { name, initial, parse, reported };
}

const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 };
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export function millisecondsOf(text: string): number {
  if (text === '0') return 0;
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*$/.exec(text) ?? [];
  return Math.round(Number(amount) * UNIT_MS[unit || 'ms']);
}

function duration(text: string, name: string): string {
  const ms = millisecondsOf(text);
  if (!(ms <= MAX_TIMEOUT_MS)) throw invalid(name, text, 'Valid units are "ms", "s", "min", "h" and "d".');
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms % size === 0) ?? ['ms', 1];
  return ms === 0 ? '0' : `${ms / size}${unit}`;
}

export function isolationNamed(text: string, name = 'transaction_isolation'): string {
  if (text.toLowerCase() === 'serializable') throw unsupported('SERIALIZABLE', { hint: 'Use REPEATABLE READ.' });
  return oneOf('read committed', 'repeatable read', 'read uncommitted')(text, name);
}

const SETTINGS: readonly Setting[] = [
  { name: 'application_name', initial: '', parse: anything, reported: true },
  { name: 'background_ddl', initial: 'off', parse: flag },
  fixed('bytea_output', 'hex', /^hex$/i, false),
  { name: 'check_function_bodies', initial: 'on', parse: flag },
  fixed('client_encoding', 'UTF8', /^'?(utf-?8|unicode|sql_ascii)'?$/i),
  {
    name: 'client_min_messages',
    initial: 'notice',
    parse: oneOf('debug5', 'debug4', 'debug3', 'debug2', 'debug1', 'debug', 'log', 'notice', 'warning', 'error'),
  },
  fixed('DateStyle', 'ISO, MDY', /^(iso|mdy|us)(\s*,\s*(iso|mdy|us))?$/i),
  fixed('default_table_access_method', 'heap', /^heap$/, false),
  { name: 'default_transaction_isolation', initial: 'read committed', parse: isolationNamed },
  { name: 'default_transaction_read_only', initial: 'off', parse: flag, reported: true },
  // Every value above zero means the shortest text that reads back exactly.
  fixed('extra_float_digits', '1', /^[123]$/, false),
  { name: 'idle_in_transaction_session_timeout', initial: '0', parse: duration },
  { name: 'in_hot_standby', initial: 'off', reported: true },
  { name: 'integer_datetimes', initial: 'on', reported: true },
  fixed('IntervalStyle', 'postgres', /^postgres$/i),
  { name: 'is_superuser', initial: 'on', reported: true },
  { name: 'keep_late_rows', initial: 'off', parse: flag },
  { name: 'lc_collate', initial: 'C' },
  { name: 'lc_ctype', initial: 'C' },
  { name: 'lock_timeout', initial: '0', parse: duration },
  { name: 'max_connections', initial: `${MAX_CONNECTIONS}` },
  { name: 'max_identifier_length', initial: '63' },
  { name: 'max_index_keys', initial: '32' },
  { name: 'role', initial: 'none', parse: anything },
  { name: 'search_path', initial: '"$user", public', parse: anything },
  { name: 'server_encoding', initial: 'UTF8', reported: true },
  { name: 'server_version', initial: '15.0 (Freshet)', reported: true },
  { name: 'server_version_num', initial: '150000' },
  { name: 'session_authorization', initial: SUPERUSER_NAME, parse: anything, reported: true },
  fixed('standard_conforming_strings', 'on', /^(on|true)$/i),
  { name: 'statement_timeout', initial: '0', parse: duration },
  { name: 'synchronous_commit', initial: 'on', parse: oneOf('on', 'local', 'off') },
  { name: 'TimeZone', initial: 'UTC', parse: canonicalZoneName, reported: true },
  { name: 'workers', initial: '1' },
];

const BY_NAME = new Map(SETTINGS.map((setting) => [setting.name.toLowerCase(), setting]));

/** Values by lower-case name. They are replaced, not changed, so a transaction can go back to an earlier set. */
export type Values = ReadonlyMap<string, string>;

export const INITIAL_VALUES: Values = new Map(SETTINGS.map(({ name, initial }) => [name.toLowerCase(), initial]));

export function unrecognized(name: string): SqlError {
  return new SqlError(SqlState.undefinedObject, `unrecognized configuration parameter "${name}"`);
}

/** A name with a dot belongs to the user, and takes any value. */
export function withSetting(values: Values, name: string, text: string): Values {
  const setting = BY_NAME.get(name.toLowerCase()) ?? (name.includes('.') ? { name, parse: anything } : undefined);
  if (!setting) throw unrecognized(name);
  if (!setting.parse) throw new SqlError(SqlState.cantChangeRuntimeParameter, `parameter "${name}" cannot be changed`);
  return new Map(values).set(name.toLowerCase(), setting.parse(text, setting.name));
}

export function isChangeable(name: string): boolean {
  return BY_NAME.get(name.toLowerCase())?.parse !== undefined;
}

export function properName(name: string): string {
  return BY_NAME.get(name.toLowerCase())?.name ?? name;
}

/** The settings that clients track, where they differ. */
export function reportedChanges(before: Values | undefined, after: Values): [name: string, value: string][] {
  return SETTINGS.filter(
    ({ name, reported }) => reported && before?.get(name.toLowerCase()) !== after.get(name.toLowerCase()),
  ).map(({ name }) => [name, after.get(name.toLowerCase()) ?? '']);
}

/** The settings in a start-up message, whose `options` may hold more as `-c name=value`. */
export function startupValues({
  user,
  database = user,
  options = '',
  ...named
}: Readonly<Record<string, string>>): Values {
  if (database !== DATABASE_NAME)
    throw new SqlError(SqlState.invalidCatalogName, `database "${database}" does not exist`, {
      hint: `Connect to "${DATABASE_NAME}".`,
    });
  const words = (options.match(/(?:\\.|\S)+/g) ?? [])
    .map((word) => word.replace(/\\(.)/g, '$1'))
    .filter((word) => word !== '-c');
  const inOptions = words.map((word): [string, string] => {
    const [, name, value] = /^(?:--|-c)?([^=]+)=(.*)$/s.exec(word) ?? [];
    if (name === undefined)
      throw new SqlError(SqlState.syntaxError, `invalid command-line argument for server process: ${word}`);
    return [name.replaceAll('-', '_'), value];
  });
  return [...inOptions, ...Object.entries(named)].reduce(
    (values, [name, value]) => withSetting(values, name, value),
    INITIAL_VALUES,
  );
}

/** The names in a `search_path`. */
export function pathNames(path: string): string[] {
  return (path.match(/"(?:[^"]|"")*"|[^\s,]+/g) ?? []).map((word) =>
    word.startsWith('"') ? word.slice(1, -1).replaceAll('""', '"') : word.toLowerCase(),
  );
}
