/** Reads a table of Nexmark's input back from its files. */

import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Table } from '../../connectors/nexmark/tables.ts';
import { type Input, tableFolder } from '../input.ts';
import type { Row } from './tables.ts';

export function filesOf(input: Input, table: Table): string[] {
  const folder = tableFolder(input, table);
  return readdirSync(folder).map((name) => join(folder, name));
}

export async function* recordsOf<T extends Table>(input: Input, table: T): AsyncGenerator<Row<T>> {
  for (const path of filesOf(input, table))
    for await (const line of createInterface(createReadStream(path))) yield JSON.parse(line);
}
