import { megabytes, totalBytes, type OutputForecast, type TopicForecast } from '../../plan/forecast';
import { countsOf, fateOfOutput, totalsOf, warningsOf, type Fate } from '../../plan/totals';
import type { PlanReport } from '../../services/plan/plan';
import { remarkLines, type Remark } from './remarks';
import { counted, formatTable } from './text';

const MOST_RULES = 30;

/** What each rule would do. `windowsOf` tells apart the sizes of one rule, and what overrides have made of it. */
export function ruleLines(
  topics: readonly TopicForecast[],
  windowsOf: (spec: OutputForecast['spec']) => string,
): string[] {
  const byRule = new Map<string, { lead: string[]; fates: Fate[]; bytes: number }>();
  for (const topic of topics) {
    for (const output of topic.outputs) {
      const lead = [output.spec.ruleName ?? 'top level', windowsOf(output.spec)];
      const entry = byRule.get(lead.join()) ?? { lead, fates: [], bytes: 0 };
      entry.fates.push(fateOfOutput(topic, output));
      entry.bytes += output.expectedBytes ?? 0;
      byRule.set(lead.join(), entry);
    }
  }
  const rows = [...byRule.values()]
    .sort((a, b) => b.fates.length - a.fates.length)
    .map(({ lead, fates, bytes }) => {
      const { written, skipped, unknown, held } = countsOf(fates);
      return [...lead, fates.length, written, skipped, unknown, held, megabytes(bytes)];
    });
  const header = ['rule', 'windows', 'topics', 'written', 'skipped', 'not known', 'held', 'memory'];
  return [
    ...formatTable(header, rows.slice(0, MOST_RULES)),
    ...(rows.length > MOST_RULES ? [`and ${rows.length - MOST_RULES} more, each with no more topics than those`] : []),
    'Name a topic or a glob to see its fields, or add --all.',
  ];
}

/** The gravest first. */
export function problemLines(topics: readonly TopicForecast[], showsAll: boolean): string[] {
  const coded = (label: 'fault' | 'notice'): Remark[] =>
    topics.flatMap(({ topic, [`${label}s` as const]: problems }) =>
      problems.map(({ code, message }) => ({ topic, text: `${label} ${code}: ${message}`, kind: code })),
    );
  const warnings = topics.flatMap((forecast) =>
    [...new Set(warningsOf(forecast))].map((warning) => ({ topic: forecast.topic, text: `warning: ${warning}` })),
  );
  return remarkLines([...coded('fault'), ...coded('notice'), ...warnings], showsAll);
}

export function totalLines({ topics, maxBufferBytes, warnings }: PlanReport, withWidestRow: boolean): string[] {
  const totals = totalsOf(topics, warnings);
  const { written, skipped, unknown, held } = totals.topics;
  const { widestRow: widest } = totals;
  const fates = [
    `${written} aggregated`,
    `${skipped} skipped${skipped > 0 ? ' (nothing to aggregate)' : ''}`,
    ...(unknown > 0 ? [`${unknown} not known yet (no readable message, no subject)`] : []),
    ...(held > 0 ? [`${held} held by a fault`] : []),
  ];
  const values = widest && widest.values !== widest.columns ? `, ${widest.values} values` : '';
  const width =
    widest && withWidestRow ? ` The widest row has ${widest.columns} columns${values} (${widest.output}).` : '';
  return [
    `${counted(topics.length, 'topic')}: ${fates.join(', ')}.`,
    `${counted(totals.outputs.written, 'output')} would be written.${width}`,
    `${counted(totals.warningCount, 'warning')}, ${counted(totals.faultCount, 'fault')}` +
      `${totals.noticeCount > 0 ? `, ${counted(totals.noticeCount, 'notice')}` : ''}. ` +
      `Open windows need about ${megabytes(totalBytes(topics))} of max_buffer_mb (${megabytes(maxBufferBytes)}). ` +
      'Nothing was written.',
  ];
}

export function totalsJson({ topics, warnings }: PlanReport): unknown {
  const totals = totalsOf(topics, warnings);
  return {
    topics: topics.length,
    topics_aggregated: totals.topics.written,
    topics_skipped: totals.topics.skipped,
    topics_unknown: totals.topics.unknown,
    topics_held: totals.topics.held,
    outputs_written: totals.outputs.written,
    widest_row: totals.widestRow ?? null,
    warnings: totals.warningCount,
    notices: totals.noticeCount,
    faults: totals.faultCount,
  };
}
