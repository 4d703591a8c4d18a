/** Patterns and templates arrive with every row, and are nearly always the same. */

const MAX_ENTRIES = 64;
/** For all keys together, since a compiled pattern grows with its text. */
const MAX_KEY_UNITS = 32_768;

/** Remembers the latest results of `compute`, and always the very last. */
export function memoize<T extends object | string>(
  compute: (key: string) => T,
  maxEntries = MAX_ENTRIES,
): (key: string) => T {
  const results = new Map<string, T>();
  let keyUnits = 0;
  function remembered(key: string): T {
    const known = results.get(key);
    if (known !== undefined) return known;
    const result = compute(key);
    keyUnits += key.length;
    for (const oldest of results.keys()) {
      if (results.size < maxEntries && keyUnits <= MAX_KEY_UNITS) break;
      results.delete(oldest);
      keyUnits -= oldest.length;
    }
    results.set(key, result);
    return result;
  }
  let lastKey: string | undefined;
  let last: T;
  return (key) => {
    if (key !== lastKey) [last, lastKey] = [remembered(key), key];
    return last;
  };
}
