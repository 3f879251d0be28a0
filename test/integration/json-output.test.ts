import { framed } from '../support/batches';
import { type Rig, until, withRig } from '../support/rig';
import { schemaOfDoubles } from '../support/source-topic';

const NO_REGISTRY = { SCHEMA_REGISTRY_URL: 'none', INTERNAL_SCHEMA_REGISTRY_URL: undefined, OUTPUT_FORMAT: 'json' };
const WINDOWS = { WINDOW_SIZE: 10, OPERATIONS: 'mean,count' };

async function newTopic(rig: Rig) {
  const name = `${rig.prefix}-in-a`;
  const output = `${name}-aggregated`;
  await rig.kafka.createTopic(name, 1);
  const send = (seconds: number, value: object) => {
    const bytes = Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value));
    rig.producer.send(name, 0, bytes, undefined, rig.originMs + 1000 * seconds);
  };
  const untilRows = (count: number) =>
    until(async () => {
      rig.checkWorkers();
      const messages = await rig.kafka.messages(output);
      return messages.length >= count && messages.sort((a, b) => a.timestamp - b.timestamp);
    }, `${count} rows of ${output}`);
  return { name, output, send, untilRows };
}

test.concurrent(
  'without a registry, JSON rows keep their columns over a restart, and every command works',
  withRig(
    async (rig) => {
      const { name, output, send, untilRows } = await newTopic(rig);
      send(1, { site: 'a', x: 1, y: [1, 2], serial: 5 });
      send(2, { site: 'a', x: 2, y: [3] });
      send(15, { site: 'a', serial: '7' });
      const first = await rig.worker();
      const [row] = await untilRows(1);
      expect(String(row.key)).toBe('{"site":"a"}');
      const text =
        `{"time":${rig.originMs / 1000 + 5},"window_size":10,"count":2,"site":"a","mean_x":1.5,"count_x":2,` +
        '"mean_y":[2,2],"count_y":[2,1],"mean_serial":5,"count_serial":1}';
      expect(String(row.value)).toBe(text);
      const plot = async () => JSON.parse((await first.get(`/api/subscriptions/${name}/rows?field=y&element=1`)).body);
      await until(async () => (await plot()).points?.length === 1, 'the row on the page');
      expect(await plot()).toMatchObject({ points: [{ count: 2, values: { mean: 2, count: 1 } }] });
      await first.stop();

      // The records that showed x and y are not read again, and serial is now only quoted.
      send(25, { site: 'a', z: 4 });
      send(35, { site: 'a' });
      const second = await rig.worker();
      const rows = (await untilRows(3)).map(({ value }) => JSON.parse(String(value)));
      expect(rows[1]).toMatchObject({ mean_x: null, count_x: 0, mean_y: [], mean_serial: 7 });
      expect(Object.keys(rows[2])).toEqual([...Object.keys(rows[0]), 'mean_z', 'count_z']);
      await second.stop();
      expect(second.output).not.toMatch(/registry/i);

      const tail = await rig.command(['tail', name, '--json', '--from-beginning', '--exit-at-end'], {
        OUTPUT_FORMAT: undefined,
      });
      expect(tail).toMatchObject({ code: 0, stderr: '' });
      expect(
        tail.stdout
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line)),
      ).toEqual(rows);
      for (const command of ['plan', 'status'])
        expect(await rig.command([command])).toMatchObject({ code: 0, stderr: '' });
      const range = ['--from', `${rig.originMs / 1000}`, '--to', `${rig.originMs / 1000 + 10}`];
      expect(await rig.command(['backfill', ...range])).toMatchObject({ code: 0 });
      const again = (await rig.kafka.messages(output)).at(-1);
      expect(String(again.value)).toBe(text.replace(/}$/, ',"mean_z":null,"count_z":0}'));

      const refusal = {
        code: 2,
        stderr: expect.stringMatching(/SCHEMA_REGISTRY_URL is none\. Set output_format to json/),
      };
      for (const words of [['worker'], ['plan'], ['backfill', ...range]]) {
        expect(await rig.command(words, { OUTPUT_FORMAT: 'avro' })).toMatchObject(refusal);
        rig.processes.pop();
      }
    },
    () => ({ environment: { ...NO_REGISTRY, ...WINDOWS, GROUP_BY: 'site' } }),
  ),
);

test.concurrent(
  'without a registry, a framed message holds its topic until there is one, or it may be dropped',
  withRig(
    async (rig) => {
      const { send, untilRows } = await newTopic(rig);
      const id = rig.sourceRegistry.register(undefined, schemaOfDoubles(['x']));
      send(1, { x: 1 });
      send(2, framed(id, Buffer.from(Float64Array.of(3).buffer)));
      send(15, { x: 0 });
      const worker = await rig.worker({ SCHEMA_WAIT: 0.1 });
      await worker.untilLogged(/registry_url is none.*SCHEMA_REGISTRY_URL/);
      await worker.stop();
      await rig.worker({ SCHEMA_REGISTRY_URL: rig.sourceRegistry.url, INTERNAL_SCHEMA_REGISTRY_URL: 'none' });
      expect(JSON.parse(String((await untilRows(1))[0].value))).toMatchObject({ count: 2, mean_x: 2 });
      await rig.processes.at(-1).stop();

      send(16, framed(id, Buffer.alloc(8)));
      send(25, { x: 0 });
      await rig.worker({ SCHEMA_WAIT: 0.1, UNKNOWN_SCHEMA_ACTION: 'drop' });
      expect(JSON.parse(String((await untilRows(2))[1].value))).toMatchObject({ count: 1 });
    },
    () => ({ environment: { ...NO_REGISTRY, ...WINDOWS } }),
  ),
);

test.concurrent.each([
  ['avro', { ...NO_REGISTRY }, /holds Avro rows.*Set output_format to avro/],
  ['json', { OUTPUT_FORMAT: 'avro' }, /holds JSON rows.*Set output_format to json/],
])('an output in %s refuses the other format, and goes on when that is undone', (format, other, refusal) =>
  withRig(
    async (rig) => {
      const { output, send, untilRows } = await newTopic(rig);
      [1, 15].forEach((seconds) => send(seconds, { x: seconds }));
      const first = await rig.worker();
      await untilRows(1);
      await first.stop();

      send(25, { x: 25 });
      expect(await rig.command(['plan'], other)).toMatchObject({ code: 1, stderr: expect.stringMatching(refusal) });
      const changed = await rig.worker(other);
      await changed.untilLogged(refusal);
      await changed.stop();
      expect(await rig.kafka.messages(output)).toHaveLength(1);
      expect(rig.internalRegistry.subjects()).toEqual(format === 'avro' ? [`${output}-value`] : []);

      await rig.worker();
      const firstBytes = (await untilRows(2)).map(({ value }) => value[0]);
      expect(firstBytes).toEqual(format === 'avro' ? [0, 0] : [...Buffer.from('{{')]);
    },
    () => ({ environment: { ...WINDOWS, OUTPUT_FORMAT: format } }),
  )(),
);
