import { counted, someOf } from './text';

/** Something that is said about one topic. */
export interface Remark {
  readonly topic: string;
  readonly text: string;
  /** Equal for remarks that are alike. By default, those that differ only in names and numbers are. */
  readonly kind?: string;
}

const MOST_LINES = 40;
const MOST_KINDS = 15;

/** A line for each remark. Of many, unless `showsAll`, the first of each kind and the topics that have its like. */
export function remarkLines(remarks: readonly Remark[], showsAll: boolean): string[] {
  const lineOf = ({ topic, text }: Remark): string => `${topic}: ${text}`;
  if (showsAll || remarks.length <= MOST_LINES) return remarks.map(lineOf);
  const byKind = new Map<string, Remark[]>();
  for (const remark of remarks) {
    const kind = remark.kind ?? remark.text.replaceAll(remark.topic, '').replace(/\S*\d\S*/g, '');
    if (!byKind.get(kind)?.push(remark)) byKind.set(kind, [remark]);
  }
  const lines = [...byKind.values()].slice(0, MOST_KINDS).flatMap(([first, ...alike]) => {
    const others = [...new Set(alike.map((remark) => remark.topic))].filter((topic) => topic !== first.topic);
    const more = `  The like on ${counted(others.length, 'more topic')}: ${someOf(others)}.`;
    return others.length > 0 ? [lineOf(first), more] : [lineOf(first)];
  });
  const leftOut = byKind.size > MOST_KINDS ? `${counted(byKind.size - MOST_KINDS, 'more kind')} not shown. ` : '';
  return [...lines, `${leftOut}--all lists all ${remarks.length}.`];
}
