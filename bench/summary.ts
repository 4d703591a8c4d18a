/** Sums up groups of queries for each rival of the first system. A query counts only if both got through it. */

import { markdownTable, type QueryResult, ratio } from './report.ts';

const HEADER = ['Queries', 'Rival', 'Counted', 'Speed-up, mean', 'Least', 'Memory, mean', 'Worst'];

interface Ratio {
  readonly query: string;
  readonly value: number;
}

/** `groups` has the results under the name of their group. The text is empty if no query had two systems. */
export function summary(groups: Readonly<Record<string, readonly QueryResult[]>>): string {
  const rows: string[][] = [];
  const notes: string[] = [];
  for (const [group, results] of Object.entries(groups)) {
    const rivals = results[0]?.outcomes.slice(1) ?? [];
    for (const [index, { system }] of rivals.entries()) {
      const [speedUps, memories]: Ratio[][] = [[], []];
      const leftOut: string[] = [];
      for (const { query, outcomes } of results) {
        const [subject, rival] = [outcomes[0], outcomes[index + 1]];
        if (subject.failure) leftOut.push(`${query.name} (${subject.system}: ${subject.failure})`);
        else if (rival.failure) leftOut.push(`${query.name} (${rival.failure})`);
        else {
          speedUps.push({ query: query.name, value: ratio(rival, subject, 'seconds') });
          memories.push({ query: query.name, value: ratio(subject, rival, 'peakRssBytes') });
        }
      }
      speedUps.sort((a, b) => a.value - b.value);
      memories.sort((a, b) => b.value - a.value);
      const counted = `${speedUps.length} of ${results.length}`;
      rows.push([group, system, counted, ...meanAndFirst(speedUps), ...meanAndFirst(memories)]);
      if (leftOut.length > 0) notes.push(`Left out of ${group} against ${system}: ${leftOut.join(', ')}.`);
    }
  }
  if (rows.length === 0) return '';
  const legend = "Means are geometric. Memory is the first system's peak RSS over the rival's.";
  return [legend, markdownTable(HEADER, rows, 2), ...notes].join('\n\n');
}

function meanAndFirst(ratios: readonly Ratio[]): string[] {
  if (ratios.length === 0) return ['', ''];
  const mean = Math.exp(ratios.reduce((sum, { value }) => sum + Math.log(value), 0) / ratios.length);
  return [mean.toFixed(2), `${ratios[0].value.toFixed(2)} (${ratios[0].query})`];
}
