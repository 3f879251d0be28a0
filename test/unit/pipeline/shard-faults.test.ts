import { Fault } from '../../../src/core/fault';
import { Source } from '../../simulation/source';
import { rowsOf } from '../../simulation/verdict';
import type { Process } from '../../simulation/virtual-time';
import { ruleWith, START_MS, World } from '../../simulation/world';

let world: World;
let source: Source;

beforeEach(() => {
  world = new World(1);
  source = new Source(world, 'source-0', 1);
});

function fill(fromSecond: number, toSecond: number) {
  for (let second = fromSecond; second < toSecond; second++) {
    source.send({ stamp: START_MS - 3_600_000 + 1000 * second, sensor: 's', x: 1, channels: [] }, { partition: 0 });
  }
}

const start = () => world.startWorker({ rules: [ruleWith()], shardCount: 1 });
const logged = (level: string) => world.logs.filter((entry) => entry.level === level && entry.source === 'commit');
const counts = () => rowsOf(world, 'source-0-out').map((row) => row.count);
const hangNext = (process: Process) =>
  void jest.spyOn(process, 'sleep').mockReturnValueOnce(new Promise(() => undefined));

test('a shard that keeps failing to open says so after 30 s and every minute, and names its topics', async () => {
  fill(0, 3);
  const opening = jest.spyOn(world.kafka, 'initTransactions').mockImplementation(() => {
    throw new Fault('broker_unreachable', 'There is no leader.');
  });
  const { worker } = start();
  await world.time.runFor(29_000);
  expect([logged('warn').length, logged('error').length]).toEqual([1, 0]);
  await world.time.runFor(71_000);
  const reminder = {
    message: expect.stringMatching(/holds source-0\. There is no leader/),
    details: { code: 'waiting' },
  };
  expect(logged('error')).toMatchObject([reminder, reminder]);
  expect([...worker.ownTasks()][0].fault?.message).toBe('There is no leader.');

  opening.mockRestore();
  await world.time.runFor(15_000);
  expect([[...worker.ownTasks()][0].fault, counts()]).toEqual([undefined, [1, 1, 1]]);
});

test.each(['opening', 'commit'])('a shard whose %s hangs shows it, and starts afresh', async (what) => {
  fill(0, 3);
  const { worker, process } = start();
  if (what === 'opening')
    jest.spyOn(world.kafka, 'initTransactions').mockImplementationOnce(() => (hangNext(process), 0));
  else world.mishap = jest.fn().mockImplementationOnce(() => hangNext(process));
  await world.time.runFor(40_000);
  expect([[...worker.ownTasks()][0].fault?.code, logged('error').length]).toEqual(['waiting', 1]);
  await world.time.runFor(50_000);
  expect([[...worker.ownTasks()][0].fault, counts()]).toEqual([undefined, [1, 1, 1]]);
});

describe('a last commit that fails is logged with its cause', () => {
  const ways: Record<string, [sabotage: (process: Process) => unknown, code: string]> = {
    fenced: [() => world.kafka.initTransactions('shard-0'), 'fenced'],
    refused: [() => world.kafka.refusedUntilMs.set('source-0-out', Infinity), 'output_refused'],
    aborted: [() => (world.mishap = () => 'abort'), 'broker_unreachable'],
    'of unknown outcome': [() => (world.mishap = () => 'unknown'), 'broker_unreachable'],
    unanswered: [(process) => (world.mishap = () => hangNext(process)), 'broker_unreachable'],
  };

  test.each(Object.keys(ways))('%s', async (way) => {
    const [sabotage, code] = ways[way];
    fill(0, 3);
    const { worker, process } = start();
    await world.time.runFor(10_000);
    fill(10, 15);
    world.mishap = (step) => {
      world.mishap = () => undefined;
      if (step === 'begin') worker.stop();
      sabotage(process);
      return world.mishap(step, process);
    };
    await world.time.runFor(20_000);
    const lines = logged('warn').filter(({ message }) => /last commit/.test(message));
    expect(lines[0]).toMatchObject({ details: { code }, error: expect.any(Fault) });
    expect(counts()).toEqual([1, 1, 1]);
  });
});
