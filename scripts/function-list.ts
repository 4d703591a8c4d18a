/** Writes docs/functions.md from the registry: `npx tsx scripts/function-list.ts`. A test keeps the page current. */

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Builtin, Family } from '../functions/definition.ts';
import { families } from '../functions/registry.ts';

export const PAGE = new URL('../docs/functions.md', import.meta.url);

/** The planner reaches these through syntax, such as a subscript. Nobody calls them by name. */
const UNLISTED_FAMILY = 'Internal';

const INTRODUCTION = `# Functions and operators

A name that PostgreSQL also has means what it means there, and its arguments are converted by the same rules.
Types go by their short names: \`int4\` is \`integer\`, and \`float8\` is \`double precision\`. A parameter followed by \`...\`
can be repeated, and one with \`=\` can be left out. The comparisons (\`=\`, \`<\` and the rest) work on every type but \`json\`.
\`~~\` is \`LIKE\`, and \`~~*\` is \`ILIKE\`. The window functions are in [SQL](sql.md).

\`npx tsx scripts/function-list.ts\` generates this page.`;

function code(text: string): string {
  return `\`${text.replaceAll('|', '\\|')}\``;
}

function signatureOf(builtin: Builtin): string {
  const { params, paramNames, defaults = [], variadic, returns } = builtin;
  const shown = params.map((pattern, i) => {
    const fallback = defaults[i - params.length + defaults.length];
    return `${paramNames?.[i] ? `${paramNames[i]} ` : ''}${pattern}${fallback === undefined ? '' : ` = '${fallback}'`}`;
  });
  const direct = builtin.kind === 'aggregate' ? builtin.directParams : undefined;
  const call =
    direct === undefined
      ? `(${shown.join(', ')}${variadic ? '...' : ''})`
      : `(${shown.slice(0, direct).join(', ')}) WITHIN GROUP (${shown.slice(direct).join(', ')})`;
  // Only a record's type needs a function to work it out.
  return `${call} → ${typeof returns === 'function' ? 'record' : returns}`;
}

function notesOf(builtin: Builtin): string[] {
  if (builtin.kind === 'aggregate') return ['aggregate'];
  return [...(builtin.kind === 'table' ? ['returns rows'] : []), ...(builtin.volatility ? [builtin.volatility] : [])];
}

function sectionOf({ title, functions }: Family): string {
  const rows = [...new Set(functions.map(({ name }) => name))].sort().map((name) => {
    const overloads = functions.filter((builtin) => builtin.name === name);
    const notes = [...new Set(overloads.flatMap(notesOf))];
    return `| ${code(name)} | ${overloads.map(signatureOf).map(code).join(', ')} | ${notes.join(', ')} |`;
  });
  return [`## ${title}`, '', '| Name | Signatures | Notes |', '|---|---|---|', ...rows].join('\n');
}

export function functionList(): string {
  const listed = families.filter(({ title, functions }) => title !== UNLISTED_FAMILY && functions.length > 0);
  return `${[INTRODUCTION, ...listed.map(sectionOf)].join('\n\n')}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, functionList());
