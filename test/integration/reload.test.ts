import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ProductProcess } from '../support/product-process';
import { type Rig, until, withRig } from '../support/rig';

/** A file that changes as the kubelet changes a mounted ConfigMap. */
function configMap(rig: Rig, text: string) {
  const folder = dirname(rig.file('unused', ''));
  let version = 0;
  const update = (content: string) => {
    mkdirSync(join(folder, `..${++version}`));
    writeFileSync(join(folder, `..${version}`, 'config.yaml'), content);
    symlinkSync(`..${version}`, join(folder, '..data_tmp'));
    renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
  };
  update(text);
  symlinkSync('..data/config.yaml', join(folder, 'config.yaml'));
  return { path: join(folder, 'config.yaml'), update };
}

const reloadsOf = (worker: ProductProcess) => worker.logRecords().filter(({ msg }) => /^Reloaded/.test(`${msg}`));

test.concurrent(
  'reloads under load, with two workers, lose and repeat nothing, and leave the other topics running',
  withRig(async (rig) => {
    const sources = await rig.topicPerShard();
    const [steady, leaving, ...changing] = sources;
    const config = (round: number) =>
      JSON.stringify({
        window_size: 3,
        topic_rename_format: '{source_topic_name}-aggregated',
        excluded_topics: round % 2 === 1 ? [leaving.name] : [],
        rules: [
          ...(round % 4 === 2
            ? []
            : [
                {
                  topic_regex: `${changing[0].name}$`,
                  window_size: [2, 5],
                  topic_rename_format: `${rig.prefix}-{window_size}s`,
                },
              ]),
          { topic_regex: `${rig.prefix}-in-` },
        ],
        overrides: changing.map(({ name }) => ({ topic_regex: `${name}$`, max_groups: 10 + round })),
      });
    const file = configMap(rig, config(0));
    const workers = [await rig.worker({ CONFIG_FILE: file.path }), await rig.worker({ CONFIG_FILE: file.path })];
    await rig.untilMembers(2);
    const feed = rig.feed(sources);
    await rig.untilRowsFrom(sources, 0);
    const runEnds = (topic: string) =>
      workers
        .flatMap((worker) => worker.logRecords())
        .filter((record) => record.topic === topic && record.report === 'checkpoint' && record.occasion === 'reload');

    for (let round = 1; round <= 4; round++) {
      file.update(config(round));
      await until(() => changing.every(({ name }) => runEnds(name).length === round), `reload ${round}`);
      await until(() => workers.every((worker) => reloadsOf(worker).length === round), 'both workers to reload');
      await rig.untilRowsFrom([steady, ...changing], feed.seconds);
    }
    feed.stop();

    for (const source of sources) await rig.expectClosedRows(source, { sizeMs: 3000 });
    for (const size of [2, 5])
      await rig.expectClosedRows(changing[0], { sizeMs: 1000 * size, output: `${rig.prefix}-${size}s` });
    expect(runEnds(steady.name)).toEqual([]);
    expect(runEnds(leaving.name)).toHaveLength(2);
    expect(workers.flatMap((worker) => worker.logRecords()).filter(({ level }) => level === 'error')).toEqual([]);
  }),
);

test.concurrent(
  'a wrong file keeps the old rules and says so, and SIGHUP ends no worker',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 5);
    const path = rig.file('site.yaml', 'window_size: 2');
    const worker = await rig.worker({ CONFIG_FILE: path });
    const without = await rig.worker({ GROUP_ID: `${rig.groupId}-other`, TOPIC_REGEX: `${rig.prefix}-none` });
    await rig.expectClosedRows(source, { sizeMs: 2000 });

    rig.file('site.yaml', 'window_size: ten');
    await worker.untilMetric('config_reload_success', 0);
    await worker.untilLogged('"error"', 'old rules stay in force', 'site.yaml, line 1');
    await source.fill(5, 10);
    await rig.expectClosedRows(source, { sizeMs: 2000 });

    rig.file('site.yaml', 'window_size: 2\nmax_buffer_mb: 64');
    await worker.untilMetric('config_restart_needed', 1);
    await worker.untilLogged('only after a restart: max_buffer_mb.');
    expect(await worker.metric('config_reload_success')).toBe(1);

    await without.untilReady();
    for (const { pid } of [worker, without]) process.kill(pid as number, 'SIGHUP');
    await worker.until(() => reloadsOf(worker).length === 2, 'the reload on SIGHUP');
    await without.untilLogged('no config file to reload');
  }),
);
