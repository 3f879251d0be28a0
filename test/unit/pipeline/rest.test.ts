import { checkpointsOf } from '../../simulation/verdict';
import { Scene, sized } from './scene';

const AS_AMONG_THOUSANDS = { limits: { restMsPerTask: 10_000 } };

test('a task that only reads commits rarely, but its rows and its last position go out at once', async () => {
  const scene = new Scene();
  const commitCount = () => checkpointsOf(scene.world, scene.source.topic).length;
  scene.fill(0, 1);
  const worker = await scene.run([sized(30)], 6000, AS_AMONG_THOUSANDS);
  const before = commitCount();
  for (let second = 1; second < 25; second++) {
    scene.fill(second, second + 1);
    await scene.world.time.runFor(1000);
  }
  expect(commitCount() - before).toBeGreaterThanOrEqual(2);
  expect(commitCount() - before).toBeLessThanOrEqual(3);

  for (const start of [0, 30, 60]) {
    scene.fill(Math.max(25, start + 2), start + 32);
    await scene.world.time.runFor(1000);
    expect(scene.rows('out-30').at(-1)).toBe(`${start}: 30`);
  }
  scene.fill(92, 93);
  await scene.world.time.runFor(1000);
  worker.stop();
  await scene.world.time.runFor(1000);
  expect(scene.partitions.map(({ position }) => position)).toEqual([93]);
});
