import type { Notice, NoticeCode } from '../../core/notices/notice';
import { UNIT_MS } from '../../core/time/duration';
import type { TopicForecast } from '../forecast';
import { entryOf, fieldLine, type Line, type Proposal } from './lines';
import { longestDelayFor, waitFor, WINDOW_SIZES_MS } from './windows';

/** Gives a changed proposal, or nothing if it has no more to offer. */
type Cure = (proposal: Proposal, forecast: TopicForecast, isGiven: (key: string) => boolean) => Proposal | undefined;

function withLines(proposal: Proposal, lines: readonly Line[]): Proposal | undefined {
  const has = ({ key, value }: Line): boolean =>
    proposal.lines.some(
      (line) => !line.isOff && line.key === key && JSON.stringify(line.value) === JSON.stringify(value),
    );
  const added = lines.filter((line) => !has(line));
  return added.length > 0 ? { ...proposal, lines: [...proposal.lines, ...added] } : undefined;
}

const CURES: Partial<Record<NoticeCode, Cure>> = {
  unread_numbers(proposal, { outputs }) {
    const unread = outputs[0].fields.skipped.filter((field) => field.isUnreadNumber && field.name !== '');
    const lineOf = ({ name, reason }: (typeof unread)[number]): Line => ({
      key: 'excluded_field_names',
      value: name,
      why: `its numbers get no statistics (${reason})`,
    });
    return withLines(proposal, unread.map(lineOf));
  },
  rows_expire: (proposal) =>
    withLines(proposal, [
      {
        key: 'row_timestamp',
        value: 'write_time',
        why: 'the samples are so old that retention would delete their rows at once',
      },
    ]),
  small_samples(proposal, _, isGiven) {
    const ms = WINDOW_SIZES_MS.find((sizeMs) => sizeMs > proposal.windowSize.ms);
    const why = 'shorter windows mostly hold a single sample';
    return ms === undefined || isGiven('window_size') ? undefined : { ...proposal, windowSize: { ms, why } };
  },
  many_dropped(proposal, { notices }, isGiven) {
    const [, count, unit] = /window_expires: (\d+)(\w+) would/.exec(notices.map(({ message }) => message).join()) ?? [];
    const neededMs = Number(count) * UNIT_MS[unit];
    const isCure = neededMs > proposal.windowExpires.ms && neededMs <= longestDelayFor(proposal.windowSize.ms);
    if (!isCure || isGiven('window_expires')) return undefined;
    return { ...proposal, windowExpires: { ms: waitFor(neededMs), why: `samples came up to ${count}${unit} late` } };
  },
  looks_like_counter: (proposal) =>
    withLines(proposal, [
      fieldLine({ match: '*', kind: 'gauge' }, 'some of the others rose for a while, but seem no counters'),
    ]),
  interleaved_counters(proposal) {
    const isCounter = (line: Line): boolean => line.key === 'fields' && !line.isOff && entryOf(line).kind === 'counter';
    if (!proposal.lines.some(isCounter)) return undefined;
    const why = 'it looks like a counter, but falls too often. A field may be missing from group_by';
    return {
      ...proposal,
      lines: proposal.lines.map((line) => (isCounter(line) ? { ...line, why, isOff: true } : line)),
    };
  },
};

function muted(proposal: Proposal, { code, message }: Notice): Proposal {
  return (
    withLines(proposal, [{ key: 'muted_notices', value: code, why: `CHECK THIS, no setting cures it: ${message}` }]) ??
    proposal
  );
}

/** Answers the forecast's notices. One that no setting cures is muted, with its message beside it. */
export function cured(proposal: Proposal, forecast: TopicForecast, isGiven: (key: string) => boolean): Proposal {
  const codes = [...new Set(forecast.notices.map(({ code }) => code))];
  const changed = codes.reduce((last, code) => CURES[code]?.(last, forecast, isGiven) ?? last, proposal);
  // A cure may have ended the others too.
  return changed === proposal ? forecast.notices.reduce(muted, proposal) : changed;
}
