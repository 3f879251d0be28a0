interface Shape {
  /** The messages of one second. */
  valuesAt(second: number, timeMs: number, random: () => number): unknown[];
  /** Part of what should be suggested. */
  readonly rule: object;
  readonly seriesCount: number;
  /** Part of one row of a whole minute. */
  readonly row: object;
}

function telegraf(second: number, timeMs: number, random: () => number) {
  const timestamp = timeMs / 1000;
  return ['a', 'b'].flatMap((host) => [
    { fields: { usage_idle: 90 + random() }, name: 'cpu', tags: { cpu: 'cpu-total', host }, timestamp },
    { fields: { bytes_recv: 1_400_000_000 + 500 * second }, name: 'net', tags: { host, interface: 'eth0' }, timestamp },
  ]);
}

/** Messages as well-known programs write them. */
export const SHAPES: Readonly<Record<string, Shape>> = {
  telegraf: {
    valuesAt: telegraf,
    rule: {
      timestamp_field: 'timestamp',
      timestamp_unit: 's',
      group_by: expect.arrayContaining(['name', 'tags.host']),
    },
    seriesCount: 4,
    row: { name: 'net', tags_host: 'a', count: 60, increase_fields_bytes_recv: 30_000 },
  },
  batched: {
    valuesAt: (...given) => [{ metrics: telegraf(...given) }],
    rule: { explode: 'metrics', timestamp_field: 'metrics.timestamp' },
    seriesCount: 4,
    row: { metrics_name: 'net', metrics_tags_host: 'b', count: 60, increase_metrics_fields_bytes_recv: 30_000 },
  },
  debezium: {
    valuesAt(second, timeMs) {
      const row = { id: second, tank: 'north', level: second % 2 };
      const source = {
        connector: 'postgresql',
        table: 'levels',
        ts_ms: timeMs,
        txId: 700 + second,
        lsn: 9000 + 64 * second,
      };
      const change = { before: null, after: row, source, op: 'c', ts_ms: timeMs + 150 };
      return second % 10 ? [change] : [change, { ...change, before: row, after: null, op: 'd' }];
    },
    rule: { timestamp_field: 'source.ts_ms', timestamp_unit: 'ms', where: { op: ['c', 'r', 'u'] } },
    seriesCount: 1,
    row: { count: 60, mean_after_level: 0.5 },
  },
  connect: {
    valuesAt(second, at) {
      const fields = [
        { field: 'at', type: 'int64', name: 'org.apache.kafka.connect.data.Timestamp' },
        { field: 'price', type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '1' } },
      ];
      const price = Buffer.of(second % 2 ? 10 : 20).toString('base64');
      return [{ schema: { type: 'struct', fields }, payload: { at, price } }];
    },
    rule: { timestamp_field: 'at' },
    seriesCount: 1,
    row: { count: 60, mean_price: 1.5 },
  },
  senml: {
    valuesAt: (second, timeMs) => [
      [
        { n: 'urn:dev:ow:10e2:temp', u: 'Cel', t: timeMs / 1000, v: 20 + (second % 2) },
        { n: 'urn:dev:ow:10e2:humidity', u: '%RH', t: timeMs / 1000, v: 60 - (second % 3) },
      ],
    ],
    rule: { timestamp_field: 't', group_by: ['n'] },
    seriesCount: 2,
    row: { n: 'urn:dev:ow:10e2:temp', count: 60, mean_v: 20.5 },
  },
  uplinks: {
    valuesAt: (second, timeMs, random) =>
      ['cellar', 'attic'].map((device) => ({
        end_device_ids: {
          device_id: device,
          application_ids: { application_id: 'house' },
          dev_eui: `70B3D57ED00${device.length}`,
        },
        correlation_ids: [`as:up:${random()}`],
        received_at: new Date(timeMs).toISOString().replace('Z', '123456Z'),
        uplink_message: {
          f_port: 1,
          f_cnt: second,
          decoded_payload: { temperature: device.length + (second % 2) },
          rx_metadata: ['g1', 'g2'].map((id) => ({
            gateway_ids: { gateway_id: id },
            rssi: -90 - random(),
            snr: random(),
          })),
          settings: { data_rate: { lora: { bandwidth: 125_000, spreading_factor: 7 } }, frequency: '868100000' },
        },
      })),
    rule: { timestamp_field: 'received_at', group_by: ['end_device_ids.device_id'] },
    seriesCount: 2,
    row: { end_device_ids_device_id: 'attic', count: 60, mean_uplink_message_decoded_payload_temperature: 5.5 },
  },
};
