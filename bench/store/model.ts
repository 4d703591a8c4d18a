/**
 * The profiles, the events, the view over them, and what that view must hold.
 *
 * Each text starts with a random number of fixed width, its tag. The greatest text has the greatest tag, so the model
 * follows `max` without keeping any text. A row's numbers depend only on its id, so they need not be kept either.
 */

import { Random } from '../../connectors/generators/random.ts';
import type { Lines } from './lines.ts';

const BUCKETS = 100;
const TAG_DIGITS = 8;
const LEAST_TAG = 10 ** (TAG_DIGITS - 1);
const AMOUNTS = 1000;
const PAYLOAD_CHARS = 300;
const NOTE_CHARS = 100;

export const COLUMNS = {
  profiles: 'id bigint, payload text',
  events: 'id bigint, profile bigint, amount bigint, note text',
};

/** Sums keep one row of state for each bucket, where a second `max` would keep every text again. */
export const VIEW = `
  CREATE MATERIALIZED VIEW roll_up AS
  SELECT profile % ${BUCKETS} AS bucket, sum(events) AS events, sum(amount) AS amount,
    sum(left(note, ${TAG_DIGITS})::bigint) AS notes, sum(left(payload, ${TAG_DIGITS})::bigint) AS payloads
  FROM (
    SELECT e.profile, count(*) AS events, sum(e.amount) AS amount, max(e.note) AS note, max(p.payload) AS payload
    FROM events AS e JOIN profiles AS p ON p.id = e.profile
    GROUP BY e.profile
  ) AS by_profile
  GROUP BY bucket`;

export interface Bucket {
  events: number;
  amount: number;
  notes: number;
  payloads: number;
}

/** Events with consecutive ids. */
export interface Stretch {
  readonly first: number;
  readonly count: number;
  /** `fraction` is uniform, and belongs to the event. */
  profileOf(id: number, fraction: number): number;
}

const [profileRandom, eventRandom] = [new Random(1), new Random(2)];

export function payloadTag(profile: number): number {
  profileRandom.seek(profile);
  return LEAST_TAG + profileRandom.below(9 * LEAST_TAG);
}

function eventAt(id: number, { profileOf }: Stretch) {
  eventRandom.seek(id);
  const profile = profileOf(id, eventRandom.fraction());
  return { profile, amount: eventRandom.below(AMOUNTS), tag: LEAST_TAG + eventRandom.below(9 * LEAST_TAG) };
}

export function profileLines(first: number, count: number): Lines {
  const line = (id: number, noise: string) => `{"id":${id},"payload":"${payloadTag(id)}${noise}"}\n`;
  return { first, count, noiseChars: PAYLOAD_CHARS - TAG_DIGITS, line };
}

export function eventLines(stretch: Stretch): Lines {
  function line(id: number, noise: string): string {
    const { profile, amount, tag } = eventAt(id, stretch);
    return `{"id":${id},"profile":${profile},"amount":${amount},"note":"${tag}${noise}"}\n`;
  }
  return { first: stretch.first, count: stretch.count, noiseChars: NOTE_CHARS - TAG_DIGITS, line };
}

/** The view after the first `events` events of the stretches, which follow one another from id 0. */
export function expectedView(profiles: number, stretches: readonly Stretch[], events: number): Bucket[] {
  const buckets = Array.from({ length: BUCKETS }, () => ({ events: 0, amount: 0, notes: 0, payloads: 0 }));
  const greatestTags = new Int32Array(profiles);
  for (const stretch of stretches) {
    for (let id = stretch.first; id < Math.min(events, stretch.first + stretch.count); id++) {
      const { profile, amount, tag } = eventAt(id, stretch);
      const [bucket, greatest] = [buckets[profile % BUCKETS], greatestTags[profile]];
      bucket.events++;
      bucket.amount += amount;
      if (greatest === 0) bucket.payloads += payloadTag(profile);
      bucket.notes += Math.max(0, tag - greatest);
      greatestTags[profile] = Math.max(tag, greatest);
    }
  }
  return buckets;
}
