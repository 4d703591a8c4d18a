/** Times systems in turn, so that a slow spell of the machine falls on all of them. One's failure stops no other. */

import { messageOf } from '../types/errors.ts';
import type { Usage } from './machine.ts';

export const REASONS = ['failed', 'out of memory', 'timed out', 'wrong answer', 'failed the check'] as const;
type Reason = (typeof REASONS)[number];

/** An error for which the table has a better word than "failed". */
export class RunFailure extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** A system, with a query and its input. */
export interface Contender {
  readonly system: string;
  /** It must end soon after `deadline` aborts. */
  measure(deadline: AbortSignal): Promise<Usage>;
}

export interface Outcome {
  readonly system: string;
  readonly runs: readonly Usage[];
  /** With this, the runs before it do not count. */
  readonly failure?: Reason;
}

export interface Schedule {
  readonly runs: number;
  readonly timeoutSeconds: number;
}

/** A contender that fails has no more turns. */
export async function takeTurns(
  name: string,
  contenders: readonly Contender[],
  schedule: Schedule,
): Promise<Outcome[]> {
  const outcomes = contenders.map(({ system }): Outcome => ({ system, runs: [] }));
  for (let run = 1; run <= schedule.runs; run++) {
    for (const [index, { system, measure }] of contenders.entries()) {
      const { runs, failure } = outcomes[index];
      if (failure !== undefined) continue;
      const label = `${name} on ${system}, run ${run} of ${schedule.runs}`;
      try {
        const usage = await within(schedule.timeoutSeconds, measure);
        outcomes[index] = { system, runs: [...runs, usage] };
        console.error(`${label}: ${usage.seconds.toFixed(2)} s`);
      } catch (error) {
        outcomes[index] = { system, runs, failure: error instanceof RunFailure ? error.reason : 'failed' };
        console.error(`${label}: ${messageOf(error)}`);
      }
    }
  }
  return outcomes;
}

/** `work` must end soon after its deadline aborts. */
export async function within<T>(seconds: number, work: (deadline: AbortSignal) => Promise<T>): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  try {
    return await work(deadline.signal);
  } catch (error) {
    throw deadline.signal.aborted ? new RunFailure('timed out', `stopped after ${seconds} s`) : error;
  } finally {
    clearTimeout(timer);
  }
}
