import { addAbortedRow, recipe, writePumpAndTank } from '../support/recipes';
import { type Rig, until, withRig } from '../support/rig';
import { startTelegraf } from '../support/telegraf';

const TO_STANDARD_OUTPUT = '[[outputs.file]]\n  influx_sort_fields = true\n';
const SETTINGS = `
window_size: 1m
operations: [mean]
group_by: [site]
fields: [{ match: mode, kind: state, operations: [last] }]
`;

/** In line protocol, without the rig's prefix, and with the time in seconds from its origin. */
async function metricsOf(rig: Rig, name: string, settings: string) {
  await writePumpAndTank(rig, SETTINGS + settings);
  await addAbortedRow(rig, `${rig.prefix}-in-tank-aggregated`);
  const config = recipe(name, rig).replace('["site"]', '["site", "absent"]');
  const telegraf = startTelegraf(rig, config + TO_STANDARD_OUTPUT);
  await until(
    () => telegraf.lines().length >= 7,
    () => `six rows and an aborted one:\n${telegraf.log()}`,
  );
  const inSeconds = (ns: string) => String((BigInt(ns) - BigInt(rig.originMs) * 10n ** 6n) / 10n ** 6n).slice(0, -3);
  const prefix = new RegExp(`${rig.prefix}-?in-?`, 'i');
  const lines = telegraf.lines().map((line) => line.replace(prefix, '').replace(/\d+$/, inSeconds));
  expect(new Set(lines).size).toBe(6);
  return [...new Set(lines)].filter((line) => /pump/i.test(line)).sort();
}

test(
  'the recipe reads Avro rows',
  withRig(async (rig) => {
    expect(await metricsOf(rig, 'Telegraf', '')).toEqual([
      'kafkaaggregator.models.Pump,site=hill count=1i,last_mode="run",window_size=60 90',
      'kafkaaggregator.models.Pump,site=hill count=2i,last_mode="run",mean_flow=1.6,mean_temps_0=2,window_size=60 30',
      'kafkaaggregator.models.Pump,site=Ørje\\ "2" count=1i,last_mode="",mean_flow=7,window_size=60 30',
    ]);
  }),
);

test(
  'the recipe reads Avro rows with nulls and bounds',
  withRig(async (rig) => {
    expect(await metricsOf(rig, 'Telegraf', 'nullable_statistics: true\nwindow_bounds: true')).toEqual([
      'kafkaaggregator.models.Pump,site=hill count=1i,last_mode="run",window_size=60 90',
      'kafkaaggregator.models.Pump,site=hill count=2i,last_mode="run",mean_flow=1.6,mean_temps_0_double=2,window_size=60 30',
      'kafkaaggregator.models.Pump,site=Ørje\\ "2" count=1i,mean_flow=7,window_size=60 30',
    ]);
  }),
);

test(
  'the recipe for JSON reads JSON rows',
  withRig(async (rig) => {
    expect(await metricsOf(rig, 'Telegraf for JSON', 'output_format: json\nwindow_bounds: true')).toEqual([
      'aggregated,site=hill,topic=pump-aggregated count=1,last_mode="run",window_size=60 90',
      'aggregated,site=hill,topic=pump-aggregated count=2,last_mode="run",mean_flow=1.6,mean_temps_0=2,window_size=60 30',
      'aggregated,site=Ørje\\ "2",topic=pump-aggregated count=1,mean_flow=7,window_size=60 30',
    ]);
  }),
);
