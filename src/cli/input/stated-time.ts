// The time at which a lock says that its holder started.
import { quote } from '../output/escape.js';

/** A time by which a process had started. */
export interface Moment {
  epochMs: number;
  /** Completes "process 42 started after ...". */
  description: string;
}

const TIME_KEY = /^(started|created|acquired)_?at$/i;
// These count only if they hold a time. Many locks keep the kernel's ticks under "startTime".
const POSSIBLE_KEY = /^(start|creat|acquir|since|timestamp)/i;

// From 2001 to 2286, seconds since 1970 have 10 digits and milliseconds 13.
const EPOCH = /^\d{10}(?<milliseconds>\d{3})?(\.\d+)?$/;

// ISO 8601, with the spaces that date(1), Python and SQL put in.
const ISO =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))? ?(?:(Z|UTC)|([+-]\d\d):?(\d\d)?)?$/i;

/** NaN unless the text is a time. */
function parseTime(text: string): { epochMs: number; isAmbiguous?: boolean } {
  const epoch = EPOCH.exec(text);
  if (epoch) return { epochMs: Number(text) * (epoch.groups?.milliseconds ? 1 : 1000) };

  const [, day, clock, fraction = '0', utc, hours, minutes = '00'] = ISO.exec(text) ?? [];
  const inZone = (zone: string): number => Date.parse(`${day}T${clock}.${fraction}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (!day || !new Date(inZone('Z')).toJSON()?.startsWith(day)) return { epochMs: Number.NaN };
  if (utc || hours) return { epochMs: inZone(utc ? 'Z' : `${hours}:${minutes}`) };
  // Programs write both local time and UTC this way. The earlier reading lets no stranger pass.
  const [asLocal, asUtc] = [inZone(''), inZone('Z')];
  return { epochMs: Math.min(asLocal, asUtc), isAmbiguous: asLocal !== asUtc };
}

/** `name` is what messages call the value. Throws if it is no time. */
export function readTime(value: unknown, name: string): Moment {
  const { epochMs, isAmbiguous } = parseTime(typeof value === 'object' ? '' : String(value));
  const stated = `its ${name}, ${quote(value)}`;
  if (Number.isNaN(epochMs)) {
    const forms = 'such as 2026-03-09T10:00:07Z, or seconds or milliseconds since 1970';
    throw new Error(`${stated}, is not a time, ${forms}`);
  }
  const doubt = isAmbiguous ? ', which has no time zone and may be local time or UTC' : '';
  return { epochMs, description: stated + doubt };
}

function isTime(value: unknown): boolean {
  return typeof value !== 'object' && !Number.isNaN(parseTime(String(value)).epochMs);
}

export function timesIn(lock: Record<string, unknown>): Moment[] {
  return Object.entries(lock)
    .filter(([key, value]) => TIME_KEY.test(key) || (POSSIBLE_KEY.test(key) && isTime(value)))
    .map(([key, value]) => readTime(value, quote(key)));
}
