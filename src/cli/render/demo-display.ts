import { splitStatisticName } from '../../core/statistics/operations';
import { timeText, valueText } from './row-text';
import type { Row } from '../../services/tail';

const ROWS_PER_HEADING = 20;
const NUMBER_WIDTH = 9;

/** Prints one line for each row, with the statistics of its first fields. Every heading repeats the page's address. */
export class DemoDisplay {
  private header = '';
  private rowsSinceHeading = 0;
  private topicWidth = 0;
  private pageUrl: string | undefined;

  constructor(
    private readonly print: (line: string) => void,
    private readonly fieldCount = 1,
  ) {}

  readonly showPage = (url: string): void => {
    this.pageUrl = url;
    this.print(`Status page         ${url}`);
    this.print('\nWaiting for the first window to close. Ctrl-C stops the demo.');
  };

  readonly showRow = (topic: string, row: Row): void => {
    const statistics = Object.keys(row).flatMap((name) => {
      const statistic = splitStatisticName(name);
      return statistic ? [{ ...statistic, value: row[name] }] : [];
    });
    const fields = [...new Set(statistics.map((each) => each.field))].slice(0, this.fieldCount);
    const shown = statistics.filter((each) => fields.includes(each.field));
    this.topicWidth = Math.max(this.topicWidth, topic.length);
    const header = this.lineOf('topic', 'time (UTC)', 'count', ...shown.map((each) => each.operation));
    if (header !== this.header || this.rowsSinceHeading === ROWS_PER_HEADING) {
      this.print(`\nStatistics of ${fields.join(' and ')}. Every field is on the status page: ${this.pageUrl}`);
      this.print(header);
      [this.header, this.rowsSinceHeading] = [header, 0];
    }
    const numbers = shown.map(({ value }) => (isFraction(value) ? value.toFixed(4) : valueText(value)));
    this.print(
      this.lineOf(topic, timeText(row.time).slice('2000-01-01T'.length, -1), valueText(row.count), ...numbers),
    );
    this.rowsSinceHeading++;
  };

  private lineOf(topic: string, time: string, ...numbers: string[]): string {
    const columns = numbers.map((text) => ` ${text}`.padStart(NUMBER_WIDTH));
    return `${topic.padEnd(this.topicWidth)}  ${time.padEnd('00:00:00.000'.length)}${columns.join('')}`;
  }
}

function isFraction(value: unknown): value is number {
  return typeof value === 'number' && !Number.isInteger(value);
}
