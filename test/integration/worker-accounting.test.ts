import type { TopicAccount } from '../../src/services/status/status';
import { type Rig, withRig } from '../support/rig';
import type { SourceTopic } from '../support/source-topic';

const TOTAL = 10_240;
const PARTS = 10;
const SETTINGS = { WINDOW_SIZE: 10, SESSION_TIMEOUT: 3 };

async function report(rig: Rig, source: SourceTopic) {
  const run = await rig.command(['report', source.name, '--json']);
  expect(run).toMatchObject({ code: 0 });
  const [account] = (JSON.parse(run.stdout) as { topics: TopicAccount[] }).topics;
  const { checkpoint, previous_run: previous } = account.reports[0];
  const messages = checkpoint.reduce((sum, row) => sum + row.messages_checkpointed, 0);
  return { checkpoint, previous, messages, ledger: account.ledgers[0] };
}

test.concurrent.each(['plain', 'transactional'])(
  'the checkpointed counts of a killed run and the next add up to the messages of a %s topic',
  (kind) =>
    withRig(async (rig) => {
      const source = await rig.topic('a');
      const isTransactional = kind === 'transactional';
      const producer = await rig.newProducer(isTransactional ? { 'transactional.id': `${rig.prefix}-source` } : {});
      const sendPart = async (part: number) => {
        for (const outcome of isTransactional ? (['abort', 'commit'] as const) : [undefined]) {
          if (outcome) await producer.begin();
          for (let index = (part * TOTAL) / PARTS; index < ((part + 1) * TOTAL) / PARTS; index++) {
            source.send(index / 200, (index % 7) % 3, { producer, isCounted: outcome !== 'abort' });
          }
          await (outcome ? producer.end(outcome) : producer.flush());
        }
      };

      for (let part = 0; part < 5; part++) await sendPart(part);
      const killed = await rig.worker(SETTINGS);
      await rig.expectClosedRows(source, { sizeMs: 10_000 });
      // It dies with a window open, and with records on their way that it may or may not have checkpointed.
      await sendPart(5);
      await killed.kill();
      for (let part = 6; part < PARTS; part++) await sendPart(part);
      const first = await report(rig, source);
      expect(first.checkpoint.map((row) => row.start_offset)).toEqual([0, 0, 0]);
      expect(first.messages).toBeGreaterThan(4000);
      expect(first.messages).toBeLessThanOrEqual(0.6 * TOTAL);

      const next = await rig.worker(SETTINGS);
      await rig.expectClosedRows(source, { sizeMs: 10_000 });
      await next.untilMetric('consumer_lag', 0);
      await next.stop();
      const second = await report(rig, source);

      expect(first.messages + second.messages).toBe(TOTAL);
      expect(second.checkpoint.map((row) => row.start_offset)).toEqual(
        first.checkpoint.map((row) => row.checkpoint_offset),
      );
      expect(second.previous?.checkpoint).toEqual(first.checkpoint);
      const ends = await rig.kafka.endOffsets(source.name);
      expect(second.checkpoint.map((row) => row.checkpoint_offset)).toEqual([...ends]);
      expect(ends.reduce((sum, end) => sum + end)).toBe(isTransactional ? 2 * TOTAL + 2 * PARTS * 3 : TOTAL);
      // The last window, from second 50, is still open.
      expect(second.ledger).toMatchObject({ read: TOTAL, aggregated: 10_000, pending: 240, balanced: true });
      const logged = next.logRecords().filter((record) => record.report === 'checkpoint');
      expect(logged.at(-1)).toMatchObject({ topic: source.name, partitions: second.checkpoint });
    })(),
);
