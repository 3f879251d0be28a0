import { EXAMPLES } from '../support/manual';
import { until, withRig } from '../support/rig';

/** The examples have a fixed date, which is beyond any default retention. */
const KEPT_FOR_EVER = { 'retention.ms': '-1' };

/** The manual shows five digits of a number that has many. */
const asShown = (value: unknown) => (typeof value === 'number' && value < 1e9 ? Number(value.toPrecision(5)) : value);

test.concurrent.each(EXAMPLES)('the example of $topic in $path gives the rows that it shows', (example) =>
  withRig(async (rig) => {
    const topic = `${rig.prefix}-${example.topic}`;
    await rig.kafka.createTopic(topic, 1, KEPT_FOR_EVER);
    for (const { json, timeMs } of example.messages) rig.producer.send(topic, 0, Buffer.from(json), undefined, timeMs);
    const CONFIG_FILE = rig.file('example.yaml', example.settings.replaceAll("'^", `'^${rig.prefix}-`));
    const worker = await rig.worker({ CONFIG_FILE, TOPIC_REGEX: undefined, TOPIC_PARTITIONS: 1 });
    await worker.untilMetric('messages_consumed_total', example.messages.length);

    expect(example.outputs).not.toEqual([]);
    for (const { topic: output, names, rows } of example.outputs) {
      const written = () => rig.rows(`${rig.prefix}-${output}`);
      await until(async () => (await written()).length >= rows.length, `the rows of ${output}`);
      const actual = await written();
      expect(Object.keys(actual[0])).toEqual(names);
      expect(actual.map((row) => Object.values(row).map(asShown))).toEqual(rows);
    }
  })(),
);
