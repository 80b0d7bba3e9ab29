// Values as people read them. None of this depends on the locale.
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../failure.js';

function two(number: number): string {
  return String(number).padStart(2, '0');
}

export function formatBytes(bytes: number): string {
  let amount = bytes / 1024;
  let unit = 0;
  for (; amount >= 999.5 && unit < 3; unit++) amount /= 1024;
  return `${amount.toFixed(unit > 0 && amount < 9.95 ? 1 : 0)}${'KMGT'[unit]}`;
}

/** As 0:07 or 12:00:07. */
export function formatCpuTime(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours > 0 ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}

/** As ps(1) has it: 05:07, 03:05:07 or 2-03:05:07. */
export function formatElapsed(ms: number): string {
  const days = Math.floor(ms / 86_400_000);
  const clock = new Date(ms).toISOString().slice(11, 19);
  return days > 0 ? `${days}-${clock}` : clock.replace(/^00:/, '');
}

export function formatPercent(percent: number): string {
  return percent.toFixed(1);
}

export function formatDuration(ms: number): string {
  return ms < 999.5 ? `${Math.round(ms)}ms` : `${Number((ms / 1000).toFixed(1))}s`;
}

/** Local time. */
export function formatClock(epochMs: number): string {
  const date = new Date(epochMs);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(':');
}

export function formatDate(epochMs: number): string {
  const date = new Date(epochMs);
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(two).join('-');
  return `${day} ${formatClock(epochMs)}`;
}

export function countProcesses(count: number): string {
  return `${count} ${count === 1 ? 'process' : 'processes'}`;
}

/** A system error's words alone, without Node's code, call and path. */
export function reasonOf(error: unknown): string {
  const { errno = 0 } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}
