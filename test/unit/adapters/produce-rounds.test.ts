import { ProduceRounds } from '../../../src/adapters/kafka/writer/produce-rounds';

const record = (topic: string, partition: number, bytes: number) => ({
  ...{ topic, partition },
  ...{ key: null, value: Buffer.alloc(bytes) },
});

const roundsOf = (records: ReturnType<typeof record>[]) => new ProduceRounds().cut(records);

test('a round gives each partition one batch at most, and the order is kept', () => {
  const records = [0, 1, 2].flatMap(() => [record('a', 0, 400_000), record('a', 1, 400_000), record('b', 0, 9)]);
  const rounds = roundsOf(records);
  expect(rounds.map((round) => round.length)).toEqual([6, 3]);
  expect(rounds.flat().every((each, index) => each === records[index])).toBe(true);
});

test('a record larger than a batch gets a round, and no round is empty', () => {
  expect(roundsOf([record('a', 0, 2e6), record('a', 0, 2e6)]).map((round) => round.length)).toEqual([1, 1]);
});

test('a refusal halves the batches of that topic alone, down to single records', () => {
  const rounds = new ProduceRounds();
  const sizes = (topic: string) =>
    rounds.cut(Array.from({ length: 8 }, () => record(topic, 0, 900))).map((each) => each.length);
  expect(rounds.shrink('a', 8000)).toBe(true);
  expect([sizes('a'), sizes('b')]).toEqual([[4, 4], [8]]);
  while (rounds.shrink('a', 8000));
  expect(sizes('a')).toEqual([1, 1, 1, 1, 1, 1, 1, 1]);
});

test('headers count towards a batch', () => {
  const letter = { ...record('a', 0, 1), headers: [{ name: 'h', value: Buffer.alloc(500_000) }] };
  expect(roundsOf([letter, letter])).toHaveLength(2);
});
