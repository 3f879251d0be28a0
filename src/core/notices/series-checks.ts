import type { Evidence } from '../aggregation/evidence';
import type { OutputSpec } from '../output-spec';
import type { Finding } from './notice';
import { listText, shortened } from './wording';

const MOST_RESET_SHARE = 0.1;
/** A meter that was replaced soon after the start is no sign of anything. */
const LEAST_RESETS = 3;

/** What the timelines of an output's rows have shown. */
export function seriesFindings({ outputTopic }: OutputSpec, { counterSteps, disorderedRowCount }: Evidence): Finding[] {
  const findings: Finding[] = [];
  const falling = [...counterSteps].filter(
    ([, { steps, resets }]) => resets >= LEAST_RESETS && resets > MOST_RESET_SHARE * steps,
  );
  if (falling.length > 0) {
    const [[, { steps, resets }]] = falling;
    findings.push({
      code: 'interleaved_counters',
      subject: outputTopic,
      message:
        `${Math.round((100 * resets) / steps)}% of the steps of ${listText(falling.map(([name]) => shortened(name)))} ` +
        `are resets, so the increase in ${outputTopic} is probably far too high. If several devices share the topic, ` +
        'add the field that tells them apart to group_by. If the value may fall, it is no counter: use delta.',
    });
  }
  if (disorderedRowCount > 0) {
    findings.push({
      code: 'samples_out_of_order',
      subject: outputTopic,
      message:
        `${disorderedRowCount} rows of ${outputTopic} are marked incomplete: a sample came more than window_expires ` +
        'behind its series, and is left out of the statistics over time. Raise window_expires.',
    });
  }
  return findings;
}
