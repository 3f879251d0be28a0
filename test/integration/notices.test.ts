import type { ProductProcess } from '../support/product-process';
import { withRig } from '../support/rig';

const noticesIn = (worker: ProductProcess) => worker.logRecords().filter((record) => record.source === 'notice');

test(
  'plan --strict fails on notices, and passes once they are cured or muted',
  withRig(async (rig) => {
    const topic = `${rig.prefix}-in-cpu`;
    await rig.kafka.createTopic(topic, 1);
    await rig.kafka.createTopic(`${topic}-aggregated`, 1, { 'retention.ms': '600000' });
    for (let n = 0; n < 100; n++) {
      const timeMs = rig.originMs + 100 * n;
      const value = JSON.stringify({ tags: { host: `h${n % 2}` }, t: timeMs, x: n % 7 });
      rig.producer.send(topic, 0, Buffer.from(value), undefined, timeMs);
    }
    const wrong = { GROUP_BY: 'host', TIMESTAMP_FIELD: 't', IDLE_TIMEOUT: '1M', POOLED_FIELD_NAMES: 'spectrum' };
    const lenient = await rig.command(['plan'], wrong);
    expect(lenient).toMatchObject({ code: 0, stdout: expect.stringMatching(/notice +unmatched_name: .*tags\.host/) });

    const strict = await rig.command(['plan', '--strict', '--json'], wrong);
    expect(strict).toMatchObject({ code: 1, stderr: expect.stringContaining('muted_notices') });
    expect(JSON.parse(strict.stdout).topics[0].notices.map((notice: { code: string }) => notice.code)).toEqual([
      ...['unmatched_name', 'implausible_time', 'many_dropped', 'rows_expire'],
      ...['unmatched_name', 'ambiguous_setting'],
    ]);

    const right = { GROUP_BY: 'tags.host', TIMESTAMP_FIELD: 't', TIMESTAMP_UNIT: 'ms', MUTED_NOTICES: 'rows_expire' };
    expect(await rig.command(['plan', '--strict'], right)).toMatchObject({ code: 0 });
  }),
);

test(
  "a lost checkpoint is noticed, and another program's offsets are not",
  withRig(async (rig) => {
    const source = await rig.topic('t', { partitions: 1 });
    for (let n = 0; n < 20; n++) source.send(n / 10, 0);
    await rig.producer.flush();
    await rig.kafka.commitConsumerGroupOffsets(rig.groupId, source.name, [5]);
    // This one is found in the same round as a missing checkpoint would be.
    const first = await rig.worker({ STATS_INTERVAL: '1M' });
    await first.untilMetric('messages_consumed_total', 15);
    await first.untilMetric('topic_notice', 1, { code: 'ambiguous_setting' });
    await first.stop();
    expect(noticesIn(first)).toMatchObject([{ level: 'warn', code: 'ambiguous_setting' }]);

    await rig.kafka.deleteTopic(`${rig.groupId}-checkpoints`);
    const second = await rig.worker();
    await second.untilMetric('topic_notice', 1, { code: 'state_missing' });
    expect(noticesIn(second)).toMatchObject([{ code: 'state_missing', topic: source.name }]);
  }),
);

test(
  'two deployments in one group see that they differ, under their plain names',
  withRig(async (rig) => {
    await rig.topicPerShard({ partitions: 1 });
    const [ours, theirs] = await Promise.all([rig.worker(), rig.worker({ TOPIC_REGEX: `^${rig.prefix}-other` })]);
    await ours.untilLogged('"code":"unowned"');
    await theirs.untilLogged('"code":"settings_differ"');
    expect(noticesIn(ours).find((record) => record.code === 'unowned')?.msg).toContain(`-${theirs.pid},`);
    const { members, worker } = JSON.parse((await ours.get('/api/subscriptions')).body);
    expect(members).toContainEqual(expect.objectContaining({ worker: worker.name }));
  }),
);
