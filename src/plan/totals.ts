import type { Notice } from '../core/notices/notice';
import { isSkipped, type OutputForecast, type RowWidth, type TopicForecast } from './forecast';

/** What a worker would do with a topic or an output. `unknown`: neither a message nor a subject shows its fields. */
export type Fate = 'written' | 'skipped' | 'unknown' | 'held';

export interface PlanTotals {
  readonly topics: Readonly<Record<Fate, number>>;
  readonly outputs: Readonly<Record<Fate, number>>;
  readonly widestRow: (RowWidth & { readonly output: string }) | undefined;
  readonly warningCount: number;
  readonly noticeCount: number;
  readonly faultCount: number;
}

/** A fault holds all the outputs of its topic. */
export function fateOfOutput(topic: TopicForecast, output: OutputForecast): Fate {
  if (topic.faults.length > 0) return 'held';
  if (output.fields.hasStatistics) return 'written';
  return isSkipped(output) ? 'skipped' : 'unknown';
}

export function fateOfTopic(topic: TopicForecast): Fate {
  const fates = topic.outputs.map((output) => fateOfOutput(topic, output));
  return fates.includes('written') ? 'written' : fates[0];
}

export function countsOf(fates: readonly Fate[]): Record<Fate, number> {
  const counts = { written: 0, skipped: 0, unknown: 0, held: 0 };
  for (const fate of fates) counts[fate]++;
  return counts;
}

/** A notice that several topics share counts once. */
export function distinctNotices(topics: readonly TopicForecast[]): Notice[] {
  return [...new Set(topics.flatMap((topic) => topic.notices))];
}

export function warningsOf(topic: TopicForecast): string[] {
  return [...topic.outputs.flatMap((output) => output.warnings), ...topic.warnings];
}

export function hasProblem(topic: TopicForecast): boolean {
  return topic.faults.length + topic.notices.length + warningsOf(topic).length > 0;
}

export function totalsOf(topics: readonly TopicForecast[], overallWarnings: readonly string[]): PlanTotals {
  const outputs = topics.flatMap((topic) =>
    topic.outputs.map((output) => ({ output, fate: fateOfOutput(topic, output) })),
  );
  let widestRow: PlanTotals['widestRow'];
  for (const { output, fate } of outputs) {
    const { width, spec } = output;
    if (fate === 'written' && width && width.values > (widestRow?.values ?? 0))
      widestRow = { ...width, output: spec.outputTopic };
  }
  return {
    topics: countsOf(topics.map(fateOfTopic)),
    outputs: countsOf(outputs.map(({ fate }) => fate)),
    widestRow,
    warningCount: overallWarnings.length + topics.flatMap(warningsOf).length,
    noticeCount: distinctNotices(topics).length,
    faultCount: topics.flatMap((topic) => topic.faults).length,
  };
}
