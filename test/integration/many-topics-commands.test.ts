import { until, withRig } from '../support/rig';

const TWO_SIZES = { WINDOW_SIZE: '1,5', TOPIC_RENAME_FORMAT: '{source_topic_name}-{window_size}s-rows' };

test.concurrent(
  "plan's preview has the rows that a worker then writes, its totals are true, and no text steers the terminal",
  withRig(async (rig) => {
    const [long, short] = [await rig.topic('long'), await rig.topic('short', { partitions: 1 })];
    await long.fill(0, 30);
    await short.fill(0, 6);
    const [notes, levels] = [`${rig.prefix}-in-notes`, `${rig.prefix}-in-levels`];
    const sly = '\u001b[2J\u009b1m\u202eevil\r';
    for (const [topic, value] of [
      [notes, { note: sly }],
      [levels, { site: sly, [sly]: [1, 2, 3, 4, 5] }],
    ] as const) {
      await rig.kafka.createTopic(topic, 1);
      for (let n = 0; n < 20; n++)
        rig.producer.send(topic, 0, Buffer.from(JSON.stringify(value)), undefined, rig.originMs + n * 100);
    }

    const json = await rig.command(['plan', '--preview', '--json'], { GROUP_BY: 'site' });
    const text = await rig.command(['plan', '--preview'], { GROUP_BY: 'site' });
    for (const { stdout } of [json, text]) {
      expect(stdout).toContain('evil');
      expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    }
    expect(JSON.parse(json.stdout).topics[0].sample_message.value.site).toBe(sly);
    expect(JSON.parse(json.stdout).totals).toMatchObject({
      ...{ topics: 4, topics_skipped: 1, outputs_written: 3 },
      widest_row: { output: `${levels}-aggregated`, columns: 4 + 7, values: 4 + 7 * 5 },
    });
    expect(text.stdout).toContain(
      '4 topics: 3 aggregated, 1 skipped (nothing to aggregate).\n3 outputs would be written.',
    );

    const previewOf = async (topic: string, environment = {}) =>
      JSON.parse((await rig.command(['plan', topic, '--json'], environment)).stdout).topics[0].outputs[0].preview;
    const [ofLong, ofShort] = [await previewOf(long.name), await previewOf(short.name)];
    expect(await previewOf(long.name, { WINDOW_SIZE: 60 })).toMatchObject([{ partial: 'sampled' }]);
    const problems = await rig.command(['plan', `${rig.prefix}-in-*`, '--problems']);
    expect(problems.stdout).toContain(`${notes}: warning: No numeric field`);
    expect(problems.stdout).not.toContain(long.name);

    await rig.worker();
    await Promise.all([rig.expectClosedRows(long), rig.expectClosedRows(short)]);
    const asPreview = async (output: string) => (await rig.rows(output)).map((row) => ({ row, partial: null }));
    expect(ofShort).toEqual((await asPreview(short.output)).slice(0, 3));
    // Its sample begins inside a window, which the preview leaves out.
    expect(ofLong).toHaveLength(3);
    expect(await asPreview(long.output)).toEqual(expect.arrayContaining(ofLong));
    expect(await rig.kafka.partitionCount(`${notes}-aggregated`)).toBe(0);
  }),
);

test.concurrent(
  'reset --output moves one output of the topics that a glob fits, and status and report take the glob too',
  withRig(
    async (rig) => {
      const sources = [await rig.topic('wind-a'), await rig.topic('wind-b'), await rig.topic('rain')];
      const [back, on, rain] = sources;
      const glob = `${rig.prefix}-in-wind-*`;
      const fine = (source: typeof back) => ({ output: `${source.name}-1s-rows` });
      const coarse = (source: typeof back) => ({ output: `${source.name}-5s-rows`, sizeMs: 5000 });
      const expectCoarse = () => Promise.all(sources.map((source) => rig.expectClosedRows(source, coarse(source))));
      for (const source of sources) await source.fill(0, 8);
      const first = await rig.worker();
      await expectCoarse();
      for (const source of sources) await rig.expectClosedRows(source, fine(source));
      await first.stop();
      const [backBefore, onBefore] = [await rig.rows(fine(back).output), await rig.rows(fine(on).output)];
      for (const source of sources) await source.fill(8, 12);

      const unconfirmed = await rig.command(['reset', glob, '--output', '*-1s-rows', '--to', 'earliest']);
      expect(unconfirmed).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('would move 2 outputs of 2 topics'),
      });
      const moved = await rig.command(['reset', glob, '--output', '*-1s-rows', '--to', 'earliest', '--yes', '--json']);
      expect(JSON.parse(moved.stdout).topics).toMatchObject(
        [back, on].map((source) => ({ outputs: [fine(source).output] })),
      );
      const ahead = await rig.command([
        'reset',
        on.name,
        '--output',
        fine(on).output,
        '--to',
        'latest',
        '--yes',
        '--json',
      ]);
      expect(JSON.parse(ahead.stdout)).toMatchObject({
        topic: on.name,
        partitions: [0, 1, 2].map((partition) => ({ partition, offset: 120 })),
      });
      for (const source of [back, on]) rig.forgetRows(fine(source).output);

      for (const source of sources) await source.fill(12, 17);
      await rig.worker();
      await expectCoarse();
      await rig.expectClosedRows(rain, fine(rain));
      const secondsAfter = async (source: typeof back, before: unknown[]) => {
        const read = async () =>
          (await rig.rows(fine(source).output))
            .slice(before.length)
            .map((row) => Math.floor(Number(row.time) - rig.originMs / 1000));
        await until(async () => (await read()).includes(14), 'the last row');
        return read();
      };
      expect(await secondsAfter(back, backBefore)).toEqual(Array.from({ length: 15 }, (_, second) => second));
      expect(await secondsAfter(on, onBefore)).toEqual([12, 13, 14]);

      const [status, report, slip] = await Promise.all([
        rig.command(['status', glob, '--json']),
        rig.command(['report', glob, '--json']),
        rig.command(['report', `${rig.prefix}-in-wnid-*`]),
      ]);
      const both = [{ topic: back.name }, { topic: on.name }];
      expect(JSON.parse(status.stdout).subscriptions).toMatchObject(both);
      expect(JSON.parse(report.stdout).topics).toMatchObject(both);
      expect(slip).toMatchObject({ code: 2, stderr: expect.stringContaining(`Did you mean '${glob}'?`) });
    },
    () => ({ environment: TWO_SIZES }),
  ),
);

test.concurrent(
  'plan counts and previews the samples of a message that is exploded',
  withRig(async (rig) => {
    const topic = `${rig.prefix}-in-batched`;
    await rig.kafka.createTopic(topic, 1);
    for (let second = 0; second < 20; second++) {
      const readings = [1, 2, 3, 6].map((value) => ({ value }));
      rig.producer.send(topic, 0, Buffer.from(JSON.stringify({ readings })), undefined, rig.originMs + 1000 * second);
    }
    const settings = { EXPLODE: 'readings', WINDOW_SIZE: 5, OPERATIONS: 'mean', OUTPUT_FORMAT: 'json' };
    const [plan] = JSON.parse((await rig.command(['plan', '--json'], settings)).stdout).topics;
    expect(plan.sample_message.value.readings).toHaveLength(4);
    expect(plan.outputs[0]).toMatchObject({ samples_per_message: 4, reduction_factor: 20 });
    expect(plan.outputs[0].preview[0].row).toMatchObject({ count: 20, mean_readings_value: 3 });
  }),
);
