import { backfill, checkRange, type BackfillRequest } from '../../services/backfill/backfill';
import type { Command } from '../command';
import { backfillJson, failureLines, noticeLines, progressText, resultLine } from '../render/backfill-report';
import { ProgressBar } from '../render/progress-bar';
import { parseTime } from '../time-argument';
import { warningLog, Wiring } from '../wiring';

export const backfillCommand: Command = {
  summary: 'Aggregate the whole windows of a past range, and exit. Run again, it resumes',
  options: {
    from: {
      type: 'string',
      placeholder: 'TIME',
      help: 'The start of the range: ISO 8601, or seconds since the epoch.',
    },
    to: { type: 'string', placeholder: 'TIME', help: 'The end of the range, which is not part of it.' },
    again: { type: 'boolean', help: 'Do the range afresh. Rows that were already written stay in the outputs.' },
    json: { type: 'boolean', help: 'Print the result as JSON.' },
  },
  async run(invocation) {
    const { settings, options, signal, print } = invocation;
    const [bar, warn] = [new ProgressBar(process.stderr), warningLog(settings)];
    const request: BackfillRequest = {
      range: { fromMs: parseTime('--from', options.from), toMs: parseTime('--to', options.to) },
      isAgain: options.again === true,
      signal,
      onProgress: (progress) => bar.show(progress.fraction, progressText(progress)),
    };
    const wiring = new Wiring(invocation, (entry) => {
      if (entry.level !== 'debug') bar.clear();
      warn(entry);
    });
    const { clock, log, openReader } = wiring;
    checkRange(request.range, settings, clock.nowMs());
    wiring.checkClient();
    const summary = await backfill(request, settings, {
      ...wiring.registries(),
      cluster: wiring.cluster(),
      clock,
      log,
      openReader,
      guardHeap: wiring.heapGuard(),
      writersFor: (jobName) => wiring.writers(`${settings.groupId}-${jobName}`, jobName),
    }).finally(() => bar.clear());

    if (summary.topicsDone === summary.topicCount)
      print(options.json ? JSON.stringify(backfillJson(summary)) : resultLine(summary));
    if (!options.json) noticeLines(summary).forEach((line) => print(line));
    const failures = failureLines(summary);
    if (failures.length > 0) throw new Error(failures.join('\n'));
  },
};
