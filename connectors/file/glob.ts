/** Finds the files that a pattern names. A path to a folder means every file under it. */

import { readdir } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { SqlError, SqlState } from '../../types/errors.ts';
import { expressionOf, hasWildcard, MAX_FILES, quote, unquote } from '../content/pattern.ts';
import { invalidOption } from '../options.ts';
import { type FileInfo, infoOf, statOf, unlessMissing } from './disk.ts';

const ANY_DEPTH = '**';

export interface Listing {
  /** In order of their paths. A file with several names is listed once. */
  readonly files: readonly FileInfo[];
  /** The folder that all of them are under. */
  readonly root: string;
  /** The folders in which a change could alter the listing. */
  readonly folders: ReadonlySet<string>;
}

/** The plain path that a pattern starts with, and the names after it. */
function split(pattern: string): { base: string; names: string[] } {
  const names = pattern.split('/');
  const wild = names.findIndex(hasWildcard);
  const rest = wild < 0 ? [] : names.splice(wild);
  return { base: unquote(names.join('/')) || '/', names: rest };
}

/** The pattern to store. What exists under exactly the name given is meant, whatever characters it has. */
export async function absolutePattern(path: string): Promise<string> {
  if (path.includes('\0')) throw invalidOption('path', path.replaceAll('\0', ''), 'no zero byte');
  const exists = await statOf(resolve(path));
  const pattern = exists ? quote(resolve(path)) : resolve(isAbsolute(path) ? '/' : quote(process.cwd()), path);
  const { base, names } = split(pattern);
  names.forEach(expressionOf);
  const stats = await statOf(base);
  if (stats?.isDirectory() || (stats?.isFile() && names.length === 0)) return pattern;
  const what = names.length === 0 ? 'file or folder' : 'folder';
  if (stats) throw new SqlError(SqlState.wrongObjectType, `"${base}" is not a regular ${what}`);
  throw new SqlError(SqlState.undefinedFile, `${what} "${base}" does not exist`, {
    hint: 'The path is read by the server, and a relative one starts from its working folder.',
  });
}

export async function list(pattern: string): Promise<Listing> {
  const { base, names } = split(pattern);
  const paths = new Set<string>();
  const folders = new Set<string>();

  async function walk(folder: string, [name, ...rest]: readonly string[]): Promise<void> {
    const entries = await unlessMissing(folder, readdir(folder, { withFileTypes: true }));
    if (!entries) return;
    folders.add(folder);
    if (name === ANY_DEPTH) await walk(folder, rest.length > 0 ? rest : ['*']);
    const expression = expressionOf(name);
    for (const entry of entries.filter((candidate) => expression.test(candidate.name))) {
      const path = join(folder, entry.name);
      if (name === ANY_DEPTH) {
        // Links are not followed here, so no walk goes round in a circle.
        if (entry.isDirectory()) await walk(path, [name, ...rest]);
      } else if (rest.length > 0) await walk(path, rest);
      else if (paths.add(path).size > MAX_FILES) {
        throw new SqlError(SqlState.programLimitExceeded, `"${pattern}" matches more than ${MAX_FILES} files`);
      }
    }
  }

  const isPlainFile = names.length === 0 && !(await statOf(base))?.isDirectory();
  const root = isPlainFile ? dirname(base) : base;
  if (isPlainFile) {
    paths.add(base);
    folders.add(root);
  } else await walk(base, names.length > 0 ? names : [ANY_DEPTH]);

  const sorted = [...paths].sort();
  const files = new Map<string, FileInfo>();
  for (const [index, stats] of (await Promise.all(sorted.map(statOf))).entries()) {
    const file = stats?.isFile() ? infoOf(sorted[index], stats) : undefined;
    if (file && !files.has(file.identity)) files.set(file.identity, file);
  }
  return { files: [...files.values()], root, folders };
}
