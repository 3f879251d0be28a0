import { DECODED, type Columns } from '../../core/columns';
import type { Finding } from '../../core/notices/notice';
import { listText, shortened } from '../../core/notices/wording';
import type { OutputSpec } from '../../core/output-spec';
import { FieldSelection } from '../../formats/fields/field-names';
import type { OutputField, OutputFields } from '../../formats/fields/output-fields';

/** A gauge may well drift upwards for a while. */
const [LEAST_STEPS, LEAST_RISES] = [30, 15];
/** A step over this share of a turn, between values near its two ends, has crossed the wrap. */
const WRAP_SHARE = 0.75;
/** Seconds since the epoch rise too, but are no counter. Nor are the same in finer units. */
const CLOCK_SPAN_S = [1e9, 4e9];

interface Course {
  steps: number;
  rises: number;
  falls: number;
  lowest: number;
  highest: number;
  widestStep: number;
  /** By group. */
  readonly lasts: Map<string, number>;
}

function turnOf(units = ''): number | undefined {
  if (/^(?:deg|degs|degrees?|°)$/i.test(units.trim())) return 360;
  return /^(?:rad|radians?)$/i.test(units.trim()) ? 2 * Math.PI : undefined;
}

function isClock({ lowest, highest }: Course): boolean {
  return [1, 1e3, 1e6, 1e9].some((unit) => lowest >= CLOCK_SPAN_S[0] * unit && highest <= CLOCK_SPAN_S[1] * unit);
}

/** Looks through a sample for gauges that seem to be something else. */
export class SignalHints {
  private readonly courses = new Map<OutputField, Course>();

  constructor(
    private readonly spec: OutputSpec,
    private readonly outputIndex: number,
    fields: OutputFields,
  ) {
    const selection = new FieldSelection(spec);
    for (const field of fields.measured) {
      const isGauge = field.isWritten && field.shape === 'scalar' && (field.signal?.kind ?? 'gauge') === 'gauge';
      if (!isGauge || field.sourceType || selection.takesTimeFrom([field.name, ...field.aliases])) continue;
      const counts = { steps: 0, rises: 0, falls: 0, widestStep: 0 };
      this.courses.set(field, { ...counts, lowest: Infinity, highest: -Infinity, lasts: new Map() });
    }
  }

  /** Takes one record. They come in the order of their arrival. */
  add(columns: Columns): void {
    for (let row = 0; row < columns.count; row++) this.addRow(columns, row);
  }

  private addRow({ statuses, scalars, scalarSlots, groups, passes }: Columns, row: number): void {
    if (statuses[row] !== DECODED || passes?.[this.outputIndex]?.[row] === 0) return;
    const id = groups[this.outputIndex]?.[row].id ?? '';
    for (const [{ slot }, course] of this.courses) {
      const value = scalars[row * scalarSlots + slot];
      if (Number.isNaN(value)) continue;
      const step = value - (course.lasts.get(id) ?? NaN);
      course.lasts.set(id, value);
      course.lowest = Math.min(course.lowest, value);
      course.highest = Math.max(course.highest, value);
      if (Number.isNaN(step)) continue;
      course.steps++;
      course.rises += Number(step > 0);
      course.falls += Number(step < 0);
      course.widestStep = Math.max(course.widestStep, Math.abs(step));
    }
  }

  findings(): Finding[] {
    const { outputTopic, sourceTopic } = this.spec;
    const findings: Finding[] = [];
    const counters: string[] = [];
    for (const [{ name, units, signal }, course] of this.courses) {
      const { lowest, highest, widestStep, steps, rises, falls } = course;
      const turn = turnOf(units);
      if (turn !== undefined && widestStep > WRAP_SHARE * turn && highest - lowest <= turn * 1.0001) {
        const range = lowest < 0 ? [-turn / 2, turn / 2] : [0, turn];
        findings.push({
          code: 'looks_like_angle',
          subject: `${outputTopic} ${name}`,
          message:
            `${shortened(name)} of ${sourceTopic} is in ${units} and has values on both sides of the wrap, so its plain ` +
            `mean can point the opposite way. Add {match: ${shortened(name)}, kind: angle, range: [${range.join(', ')}]} to fields.`,
        });
      }
      const hasEntry = signal !== undefined && signal.match.length > 0;
      if (!hasEntry && steps >= LEAST_STEPS && rises >= LEAST_RISES && falls === 0 && !isClock(course))
        counters.push(shortened(name));
    }
    if (counters.length === 0) return findings;
    const message =
      `${listText(counters)} of ${sourceTopic} never fell in the sample, as a counter does. For its increase and rate, ` +
      `add {match: ${counters[0]}, kind: counter} to fields. If it is a gauge, say so there with kind: gauge.`;
    return [...findings, { code: 'looks_like_counter', subject: outputTopic, message }];
  }
}
