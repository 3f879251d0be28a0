import { launchBrowser, openPage } from '../support/browser';
import { withRig } from '../support/rig';

const CONFIG = `
window_size: 10
fields:
  - {match: kwh, kind: counter, units: kWh}
  - {match: direction, kind: angle}
  - {match: mode, kind: state, states: [idle, run], rename: duty}
`;

test.each(['avro', 'json'])('the page plots the counters, angles and states of %s rows', (format) =>
  withRig(async (rig) => {
    const topic = `${rig.prefix}-in-boiler`;
    await rig.kafka.createTopic(topic, 1);
    for (let second = 0; second <= 41; second++) {
      const value = { kwh: 2 * second, direction: second < 20 ? 355 : 5, mode: second % 10 < 3 ? 'idle' : 'run' };
      rig.producer.send(topic, 0, Buffer.from(JSON.stringify(value)), undefined, rig.originMs + 1000 * second);
    }
    const worker = await rig.worker({ CONFIG_FILE: rig.file('site.yaml', CONFIG), OUTPUT_FORMAT: format });
    await worker.untilMetric('rows_produced_total', 4, { topic });
    const browser = await launchBrowser();
    rig.defer(() => browser.close());
    const { page, complaints } = await openPage(browser, `${worker.url}/#/topic/${topic}?field=kwh`);
    const plot = page.locator('.card:has(#field)');

    await plot.getByRole('img', { name: /^kwh \(kWh\).*increase 20 rate 2/ }).waitFor();
    await page.locator('#statistic').selectOption('rate');
    await plot.getByRole('img', { name: /^kwh \(kWh\/s\)/ }).waitFor();

    await page.getByLabel('Field').selectOption('direction');
    await plot.getByRole('img', { name: /^direction.*mean 5 / }).waitFor();
    // No line runs through the whole range where the angle wraps.
    expect((await plot.locator('path.line').getAttribute('d'))!.match(/M/g)).toHaveLength(2);

    await page.getByLabel('Field').selectOption('duty');
    await plot.getByRole('img', { name: /^duty.*share_idle 0.3 share_run 0.7 changes 2 last run/ }).waitFor();
    expect(await plot.locator('.key').allTextContents()).toEqual(['idle', 'run']);
    expect(complaints).toEqual([]);
  })(),
);
