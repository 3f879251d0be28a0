# A fleet of devices that send JSON to a few busy topics called fleet.<kind>, each with its id as the record's key:
#   {"sent_at": 1767225600000, "battery": {"volts": 3.7}, "rssi": -71}

broker: kafka.example.com:9093
registry_url: https://registry.example.com
group_id: fleet-aggregator
# Keep the password out of this file: set KAFKA_SASL_PASSWORD_FILE, or in Helm secrets.kafka_sasl_password.
kafka_security_protocol: SASL_SSL
kafka_sasl_mechanism: SCRAM-SHA-512
kafka_sasl_username: fleet-aggregator

# Devices upload in bursts, and some have a wrong clock. Their records go to the dead letters, with the reason.
timestamp_field: sent_at
timestamp_unit: ms
window_expires: 2m
max_future_skew: 5m
dead_letter_topic: fleet-aggregator-dead-letters

excluded_field_names: [sent_at, sequence_number]
# One reading is a sample too: its stdev is NaN, and the other statistics are that reading.
min_sample_size: 1

rules:
  # A row per device. A key stays in one partition, so up to four workers can share a topic.
  - topic_regex: '^fleet\.(?P<kind>.+)'
    topic_rename_format: 'devices-5m.{kind}'
    excluded_topics: [fleet.network]
    window_size: 5m
    operations: [min, mean, max, last]
    group_by: [$key]
    max_concurrency: 4
    max_groups: 250000

  # The whole fleet's signal over the last quarter of an hour, every minute.
  - topic_regex: '^fleet\.network$'
    topic_rename_format: network-health
    window_size: 15m
    window_step: 1m
    included_field_names: [rssi, 'latency_*']
    operations: [count, p5, median, p95, p99_9]
    quantile_method: sketch
