import { liveFates } from '../../../src/formats/input/record-fates';
import { batchOf, framed } from '../../support/batches';
import { Topic, arrayOf, recordOf, registered, specOf } from './harness';

const renamed = (name: string, alias: string, type: unknown = 'double', others: object[] = []) => ({
  type: 'record',
  name: 'Reading',
  fields: [{ name, type, aliases: [alias] }, ...others],
});

function versions(settings = {}, timeField?: { name: string; unit: 's' }) {
  const topic = new Topic(specOf({ operations: ['mean'], ...settings }), timeField);
  const old = topic.use(recordOf({ temp: 'double' }))({ temp: 1 });
  const current = topic.use(renamed('heat', 'temp'))({ heat: 2 });
  return { topic, old, current };
}

describe('a field renamed with an alias', () => {
  test.each(['temp', 'heat'])('keeps the name %s if that came first, through restarts in any order', (name) => {
    const { topic: first, old, current } = versions();
    first.read([name === 'temp' ? old : current]);
    let topic = first;
    for (const order of [[old, current], [old], [current], [current, old]]) {
      topic = topic.restart();
      expect(topic.values(order)).toEqual(order.map((record) => ({ [name]: record === old ? 1 : 2 })));
      expect(topic.columnNames).toEqual([`mean_${name}`]);
    }
    expect(topic.restart().outputSchema).toBe(topic.outputSchema);
  });

  test('is followed through a second renaming, and that of a record around it', () => {
    const topic = new Topic();
    const first = topic.use(recordOf({ at: recordOf({ a: 'int' }, 'At') }))({ at: { a: 1 } });
    const second = topic.use(renamed('in', 'at', { ...renamed('b', 'a', 'int'), name: 'At' }))({ in: { b: 2 } });
    const third = topic.use(renamed('c', 'in_b', 'int'))({ c: 3 });
    expect(topic.values([first, second, third])).toEqual([1, 2, 3].map((at_a) => ({ at_a })));
  });

  test.each(['temp', 'heat'])('may be called %s in the settings', (name) => {
    const read = (settings: object) => {
      const { topic, old, current } = versions(settings, { name, unit: 's' });
      topic.decoder.addAliasesOf(topic.schemas.get(2)!);
      return topic.decoded([old, current]);
    };
    expect(read({ includedFieldNames: [name] })).toMatchObject([
      { values: { temp: 1 }, timeMs: 1000 },
      { values: { temp: 2 }, timeMs: 2000 },
    ]);
    expect(read({ excludedFieldNames: [name] }).map((record) => record.values)).toEqual([{}, {}]);
    expect(read({ groupBy: [name] }).map((record) => record.group?.id)).toEqual(['1', '2']);
  });

  test('is selected in the old version too, once the new one has come', () => {
    const { topic, old, current } = versions({ includedFieldNames: ['heat'] }, { name: 'heat', unit: 's' });
    expect(topic.decoded([old, current, old]).slice(1)).toMatchObject([
      { values: { heat: 2 }, timeMs: 2000 },
      { values: { heat: 1 }, timeMs: 1000 },
    ]);
  });

  test('is read from JSON under either key', () => {
    const topic = new Topic();
    topic.subject = registered(1, renamed('heat', 'temp'));
    expect(topic.values(['{"temp": 1}', '{"heat": 2}'])).toEqual([{ heat: 1 }, { heat: 2 }]);
  });

  test('is a field of its own when the old name is used again, or the shape differs', () => {
    const { topic, old, current } = versions();
    const both = topic.use(renamed('heat', 'temp', 'double', [{ name: 'temp', type: 'double' }]));
    const list = topic.use(renamed('temps', 'temp', arrayOf('double')));
    topic.read([old, current]);
    expect(topic.values([both({ heat: 3, temp: 4 })])).toEqual([{ temp: 4, heat: 3 }]);
    expect(topic.values([list({ temps: [5] })])).toEqual([{ temp: NaN, heat: NaN, temps: [5] }]);
  });
});

test("another topic's schema doesn't count, whichever partition asked last", () => {
  const topic = new Topic();
  const garbage = batchOf([{ value: framed(topic.add(recordOf({ price: 'double' })), Buffer.alloc(3)) }]);
  const good = topic.use(recordOf({ x: 'double' }))({ x: 1 });
  for (const batch of [garbage, batchOf([{ value: good }]), garbage, batchOf([{ value: good }])]) {
    topic.decoder.decode(batch, 0, 1, liveFates(), 0);
  }
  for (const schema of topic.schemas.values()) topic.decoder.addSchema(schema);
  expect(topic.values([framed(1, Buffer.alloc(3)), good])).toEqual(['undecodable', { x: 1 }]);
  expect(topic.values([framed(1, Buffer.alloc(8))])).toEqual([{ x: NaN, price: 0 }]);
});
