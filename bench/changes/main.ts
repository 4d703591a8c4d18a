/**
 * `npm run bench:changes`: times replacements, changes of the workers and promotions on MinIO, at two sizes of state.
 * It fails if a target is missed. docs/changes.md has the method.
 */

import { Command, Option } from 'commander';
import { parseBytes } from '../../cli/values.ts';
import { messageOf } from '../../types/errors.ts';
import { parseCount } from '../arguments.ts';
import { describeMachine, pinToCores } from '../machine.ts';
import { type Figure, isMissed, markdown, megabytes, sizeText, under } from '../store/figures.ts';
import { rehearse, type Timings } from './rehearsal.ts';

async function bench({ sizes, seconds }: { sizes: readonly number[]; seconds: number }): Promise<void> {
  pinToCores();
  const runs: Timings[] = [];
  for (const stateBytes of sizes) runs.push(await rehearse({ stateBytes, calmMs: seconds * 1000, log: console.error }));
  const figures: Figure[] = [
    { name: 'Operator state, MB', values: runs.map(({ stateBytes }) => megabytes(stateBytes)) },
    { name: 'Commits acknowledged', values: runs.map(({ commits }) => commits) },
    { name: 'Kafka messages', values: runs.map(({ events }) => events) },
    { name: 'Building the replacement, s', values: runs.map((run) => run.replacementSeconds), decimals: 1 },
    { name: 'Slowest commit with no change, ms', values: runs.map(({ slowestMs }) => slowestMs.calm) },
    { name: 'Commits during the replacement, p99, ms', values: runs.map(({ slowestMs }) => slowestMs.p99) },
    { name: 'Slowest bare PUT to MinIO meanwhile, ms', values: runs.map(({ slowestMs }) => slowestMs.put) },
    ...(['replacement', 'workers'] as const).map((change) => ({
      name: `Slowest commit during the ${change === 'workers' ? 'changes of the workers' : change}, ms`,
      values: runs.map(({ slowestMs }) => slowestMs[change]),
      target: under(1000),
    })),
    ...Object.keys(runs[0].promotionSeconds).map((fate) => ({
      name: `Promotion until a commit, primary ${fate}, s`,
      values: runs.map(({ promotionSeconds }) => promotionSeconds[fate]),
      decimals: 2,
      target: under(2),
    })),
  ];
  console.log(`On MinIO. ${describeMachine()}.\n`);
  console.log(markdown({ title: 'Changes under load', columns: sizes.map(sizeText), figures }));
  const missed = figures.filter(isMissed).map(({ name }) => `missed its target: ${name}`);
  if (missed.length > 0) throw new Error(missed.join('\n'));
}

const parseSizes = (list: string): number[] => list.split(',').map(parseBytes);
const command = new Command('npm run bench:changes --')
  .description('Replace a view, change the workers and promote standbys, under commits and Kafka ingest.')
  .addOption(
    new Option('--sizes <list>', 'of the state').argParser(parseSizes).default(parseSizes('200MB,2GB'), '200MB,2GB'),
  )
  .option('--seconds <count>', 'of traffic between two changes', parseCount, 10)
  .parse();

try {
  await bench(command.opts());
} catch (error) {
  command.error(messageOf(error));
}
