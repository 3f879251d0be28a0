import { withRig } from '../support/rig';

test(
  'plan measures an old backlog, names what is wrong, and writes nothing',
  withRig(async (rig) => {
    const fast = await rig.topic('fast');
    const slow = await rig.topic('slow', { partitions: 1 });
    const empty = await rig.topic('empty', { fields: ['time', 'wind'] });
    for (let n = 0; n < 9000; n++) fast.send(n / 100, n % 3);
    for (let n = 0; n < 30; n++) slow.send(n * 2, 0);
    slow.sendRaw(60, 0, Buffer.from('Hi'));
    const json = `${rig.prefix}-in-json`;
    await rig.kafka.createTopic(json, 1);
    for (let n = 0; n < 100; n++) {
      const value = JSON.stringify({ site: `s${n % 2}`, levels: [n, 1, 2], note: 'ok' });
      rig.producer.send(json, 0, Buffer.from(value), undefined, rig.originMs + n * 50);
    }

    const result = await rig.command(['plan', '--json'], { GROUP_BY: 'site' });
    expect(result).toMatchObject({ code: 0 });
    const [emptyPlan, fastPlan, jsonPlan, slowPlan] = JSON.parse(result.stdout).topics;
    expect(emptyPlan).toMatchObject({ topic: empty.name, input_rate: null, faults: [] });
    expect(emptyPlan.outputs[0]).toMatchObject({
      fields: [{ name: 'wind', shape: 'scalar' }],
      skipped_fields: [{ name: 'time', reason: 'in excluded_field_names' }],
      reduction_factor: null,
    });
    expect(fastPlan.input_rate).toBeCloseTo(100, 0);
    expect(fastPlan.outputs[0]).toMatchObject({ topic: fast.output, warnings: [] });
    expect(fastPlan.outputs[0].reduction_factor).toBeCloseTo(100 / 7, 0);
    expect(fastPlan.outputs[0].expected_buffer_bytes).toBeGreaterThan(100 * 2 * 8);
    expect(jsonPlan.outputs[0]).toMatchObject({ group_by: ['site'], sampled_groups: 2, values_per_message: 3 });
    expect(slowPlan.input_rate).toBeCloseTo(0.5, 5);
    expect(slowPlan.outputs[0].warnings).toEqual([expect.stringContaining('window_size to at least 14 s')]);
    expect(slowPlan.warnings).toEqual([expect.stringContaining('1 of 31 sampled messages')]);

    const protobuf = `${rig.prefix}-in-protobuf`;
    await rig.kafka.createTopic(protobuf, 1);
    rig.sourceRegistry.register(`${protobuf}-value`, 'syntax = "proto3";', { schemaType: 'PROTOBUF' });
    const text = await rig.command(['generate-agents']);
    expect(text.code).toBe(1);
    expect(text.stdout).toContain(`${fast.name} -> ${fast.output}`);
    expect(text.stdout).toContain('f = 100 messages a second');
    expect(text.stdout).toMatch(/fault .*Protobuf/);

    const nothing = await rig.command(['plan'], { TOPIC_REGEX: `${rig.prefix}-none` });
    expect(nothing).toMatchObject({ code: 0, stdout: expect.stringContaining('Set TOPIC_REGEX') });

    for (const topic of [fast.output, slow.output, `${rig.groupId}-checkpoints`]) {
      expect(await rig.kafka.partitionCount(topic)).toBe(0);
    }
    expect(rig.internalRegistry.latest(`${fast.output}-value`)).toBeUndefined();
  }),
);

test(
  "plan follows the subject's aliases, as a worker does",
  withRig(async (rig) => {
    const source = await rig.topic('renamed', { partitions: 1, fields: ['temp', 'wind'] });
    for (let n = 0; n < 20; n++) source.send(n, 0);
    const fields = [{ name: 'temperature', aliases: ['temp'], type: 'double' }];
    rig.sourceRegistry.register(`${source.name}-value`, JSON.stringify({ type: 'record', name: 'Reading', fields }));

    const { stdout } = await rig.command(['plan', '--json'], { INCLUDED_FIELD_NAMES: 'temperature' });
    expect(JSON.parse(stdout).topics[0].outputs[0].fields).toMatchObject([{ name: 'temp' }]);
  }),
);
