/**
 * Patterns for names. `*`, `?`, `[a-z]` and `{a,b}` match within one name, `**` matches any depth of folders, and a
 * backslash makes the next character plain. As in a shell, a name that starts with a dot is matched only by a pattern that does.
 */

import { invalidOption } from '../options.ts';

/** That one pattern may match. */
export const MAX_FILES = 100_000;
const MAX_WILDCARDS_PER_NAME = 4;
const ANY_FOLDERS = '**/';
const TOKENS = /\\.|\*\*\/|\*+|\?|\[!?[^\]]+\]|\{[^{}]*,[^{}]*\}|./gsu;

function isWild(token: string): boolean {
  return /^([*?]|[[{].)/s.test(token);
}

function tokensOf(name: string): string[] {
  return name.match(TOKENS) ?? [];
}

export function hasWildcard(name: string): boolean {
  return tokensOf(name).some(isWild);
}

export function quote(path: string): string {
  return path.replace(/[\\*?[{]/g, '\\$&');
}

export function unquote(pattern: string): string {
  return pattern.replace(/\\(.)/gs, '$1');
}

/** For one name in a path. */
export function expressionOf(name: string): RegExp {
  return translated(name, tokensOf(name), name[0] === '.' ? '' : '(?!\\.)', 'path');
}

/** `guard` comes first in the expression. */
function translated(text: string, tokens: readonly string[], guard: string, option: string): RegExp {
  const plain = (part: string): string => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const translate = (token: string): string => {
    if (!isWild(token)) return plain(unquote(token));
    if (token === ANY_FOLDERS) return '(?:.*/)?';
    if (token[0] === '*') return '.*';
    if (token === '?') return '.';
    const inner = token.slice(1, -1);
    if (token[0] === '[') return `[${plain(inner).replace(/^(!|\\\^)/, '^')}]`;
    const choices = inner.split(',').map((choice) => tokensOf(choice).map(translate).join(''));
    return `(?:${choices.join('|')})`;
  };
  // Each star multiplies the time that a failing match can take.
  if (text.split(/\*+/).length > MAX_WILDCARDS_PER_NAME + 1) {
    throw invalidOption(option, text, `at most ${MAX_WILDCARDS_PER_NAME} stars in one name`);
  }
  try {
    return new RegExp(`^${guard}${tokens.map(translate).join('')}$`, 'su');
  } catch {
    throw invalidOption(option, text, 'ranges such as [a-z] to be in order');
  }
}

export interface KeyPattern {
  /** Every key that matches starts with it. */
  readonly prefix: string;
  matches(key: string): boolean;
}

/** For the keys of objects, in which a slash is no special character: there, a star also matches slashes. */
export function keyPattern(pattern: string): KeyPattern {
  const tokens = tokensOf(pattern);
  const wild = tokens.findIndex(isWild);
  const prefix = unquote(tokens.slice(0, wild < 0 ? undefined : wild).join(''));
  const expression = translated(pattern, tokens, '', 'match_pattern');
  const folder = /(^|\/)$/.test(prefix) ? prefix : `${prefix}/`;
  const spellsDot = wild >= 0 && tokens.slice(wild).join('').includes('/.');
  return {
    // MinIO refuses to list a prefix whose last name is a dot.
    prefix: prefix.replace(/(?<=^|\/)\.+$/, ''),
    matches(key) {
      const isHidden = !spellsDot && `/${key}`.includes('/.', prefix.length);
      const isUnder = wild < 0 && key.startsWith(folder);
      // Consoles mark a folder with an empty object of its name.
      return !isHidden && !key.endsWith('/') && (isUnder || expression.test(key));
    },
  };
}
