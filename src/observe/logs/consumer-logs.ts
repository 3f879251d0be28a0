import type { LogLine } from '../../services/status/api';
import { isoTime } from '../../services/status/json-values';

const LINES_PER_TOPIC = 50;
const MAX_MESSAGE_LENGTH = 2000;
const LINE_OVERHEAD_BYTES = 150;
/** No topic has this name. */
const THE_WORKER = '';

function costOf(line: LogLine): number {
  return LINE_OVERHEAD_BYTES + 2 * line.message.length;
}

function shortened(message: string): string {
  // Joined from characters, since a slice would keep the whole of the long text alive.
  return message.length <= MAX_MESSAGE_LENGTH ? message : [...message.slice(0, MAX_MESSAGE_LENGTH), '…'].join('');
}

/** The latest log entries of each subscription. Over its budget it forgets the topics that spoke longest ago. */
export class ConsumerLogs {
  private readonly byTopic = new Map<string, LogLine[]>();
  private bytes = 0;

  constructor(private readonly budgetBytes = 8 * 2 ** 20) {}

  add(topic: string | undefined, timeMs: number, entry: Pick<LogLine, 'level' | 'source' | 'message'>): void {
    const key = topic ?? THE_WORKER;
    const lines = this.byTopic.get(key) ?? [];
    this.byTopic.delete(key);
    this.byTopic.set(key, lines);

    const { level, source } = entry;
    const line = { time: isoTime(timeMs), level, source, message: shortened(entry.message), count: 1 };
    const last = lines.at(-1);
    if (last?.message === line.message && last.level === level && last.source === source) {
      lines[lines.length - 1] = { ...line, count: last.count + 1 };
      return;
    }
    lines.push(line);
    this.bytes += costOf(line);
    if (lines.length > LINES_PER_TOPIC) this.release(lines.splice(0, 1));
    for (const [oldest, oldLines] of this.byTopic) {
      if (this.bytes <= this.budgetBytes) break;
      this.release(oldLines);
      this.byTopic.delete(oldest);
    }
  }

  /** Newest first. */
  of(topic: string | undefined): LogLine[] {
    return this.byTopic.get(topic ?? THE_WORKER)?.toReversed() ?? [];
  }

  private release(lines: readonly LogLine[]): void {
    for (const line of lines) this.bytes -= costOf(line);
  }
}
