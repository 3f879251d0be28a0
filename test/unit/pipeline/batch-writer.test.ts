import { Source } from '../../simulation/source';
import { rowsOf } from '../../simulation/verdict';
import { PAST_MS, Scene, sized } from './scene';

test('deleted outputs hold up the other topics of their shard for seconds, however many they are', async () => {
  const scene = new Scene();
  scene.world.usesBatchWriter = true;
  const others = Array.from({ length: 40 }, (_, index) => new Source(scene.world, `source-${index + 1}`, 1));
  const send = (second: number) =>
    [scene.source, ...others].forEach((source) =>
      source.send({ stamp: PAST_MS + 1000 * second, sensor: 'a', x: 1, channels: [] }),
    );
  send(0);
  await scene.run([sized(1, { topicRenameFormat: '{source_topic_name}-out' })], 8000, { shardCount: 1 });
  for (const { topic } of others.filter((_, index) => index % 2 === 0)) scene.kafka.topics.delete(`${topic}-out`);
  send(5);
  await scene.world.time.runFor(8000);
  const kept = others.filter((_, index) => index % 2 === 1);
  expect(kept.map(({ topic }) => rowsOf(scene.world, `${topic}-out`).length)).toEqual(kept.map(() => 1));
});
