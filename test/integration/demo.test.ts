import { EmbeddedRegistry } from '../../src/example/embedded-registry';
import { ProductProcess } from '../support/product-process';

test('the demo shows rows and its page though the port is taken, and Ctrl-C ends it with 0', async () => {
  const portHolder = await EmbeddedRegistry.start();
  const demo = new ProductProcess(['demo'], { HTTP_PORT: new URL(portHolder.url).port });
  try {
    for (const topic of ['example-000', 'example-009']) {
      const line = await demo.untilLogged(
        new RegExp(`^${topic}-aggregated +\\d\\d:\\d\\d:\\d\\d\\.500 +10( +0\\.\\d{4}){7}$`),
      );
      const [min, q1, mean, median, , q3, max] = line.split(/ +/).slice(3).map(Number);
      expect([min, q1, median, q3, max]).toEqual([min, q1, median, q3, max].sort());
      expect([min, mean, max]).toEqual([min, mean, max].sort());
    }
    expect(demo.stdout).toMatch(/^topic +time \(UTC\) +count +min +q1 +mean +median +stdev +q3 +max$/m);
    const page = /Status page +(\S+)/.exec(demo.stdout)?.[1];
    expect(await (await fetch(new URL('/api/subscriptions', page))).text()).toContain('example-009');

    process.kill(Number(demo.pid), 'SIGINT');
    expect(await demo.exited).toBe(0);
    expect(demo.stderr).not.toMatch(/^error/m);
  } finally {
    await demo.kill();
    await portHolder.stop();
  }
});

test('with --signals the demo shows the rate of a counter, and a wind from around north', async () => {
  const demo = new ProductProcess(['demo', '--signals'], { HTTP_PORT: 0, NTOPICS: 1 });
  try {
    const line = await demo.untilLogged(/^example-000-aggregated +\S+ +10 +2(?:\.0000)? +2(?:\.0000)? /);
    expect(Math.cos((Number(line.split(/ +/)[5]) * Math.PI) / 180)).toBeGreaterThan(0.8);
    expect(demo.stdout).toMatch(/ count +increase +rate +mean +stdev$/m);
  } finally {
    await demo.kill();
  }
});

test('the demo turns Protobuf into JSON rows', async () => {
  const demo = new ProductProcess(['demo', '--format', 'protobuf'], {
    HTTP_PORT: 0,
    NTOPICS: 1,
    OUTPUT_FORMAT: 'json',
  });
  try {
    expect(await demo.untilLogged(/^example-000-aggregated +\S+ +10 /)).toMatch(/( +0\.\d{4}){7}$/);
  } finally {
    await demo.kill();
  }
});

test('the demo refuses settings that select none of its topics', async () => {
  const demo = new ProductProcess(['demo'], { TOPIC_REGEX: '^other' });
  expect(await demo.exited).toBe(2);
  expect(demo.stderr).toContain("--topic-regex '^example-'");
});
