# An observatory with thousands of Avro topics called lsst.sal.<component>.<topic>, mirrored from the summit.
# Try it first with: kafkaaggregator plan --config observatory.yaml

broker: kafka-0.kafka:9092, kafka-1.kafka:9092, kafka-2.kafka:9092
# The mirrored registry is only read. Output schemas get a registry of their own.
registry_url: http://schema-registry.kafka:8081
internal_registry_url: http://internal-schema-registry.kafka:8081
group_id: telemetry-aggregator
max_buffer_mb: 2048

# From here on, defaults for the rules below.

# Commands and events are not series of measurements.
excluded_topics: ['*.command_*', '*.ackcmd', '*.logevent_*']
dead_letter_topic: telemetry-aggregator-dead-letters
topic_partitions: 1

# The time of the measurement, in UTC seconds. The mirror may deliver it much later.
timestamp_field: private_efdStamp
window_expires: 5s
excluded_field_names: ['private_*', 'timestamp*', '*Timestamp']

# Many sensors share a topic. A topic that lacks one of these fields ignores that name.
group_by: [salIndex, sensorName, sensor, Raft, Reb]
# These arrays hold successive samples of one quantity. Others, such as power spectra, get statistics per element.
pooled_field_names: [accelerationX, accelerationY, accelerationZ]
# The plain mean of 358 and 2 degrees is 180.
fields:
  - { match: [direction, 'windDirection*'], kind: angle }
# The mean of a boolean is the share of the readings in which it was true.
booleans: numeric
# One reading is its own mean, and has no deviation. The default would give the reading as that too.
min_sample_size: 1

# The outputs leave lsst.sal., so that consumers of lsst.sal.* don't pick them up.
rules:
  # Only the fast components gain from one-second windows.
  - topic_regex: '^lsst\.sal\.(?P<rest>(?:MTM1M3|MTMount|MTVMS)\..+)'
    topic_rename_format: 'lsst.agg1s.{rest}'
    window_size: 1s
    operations: [min, mean, max]

  - topic_regex: '^lsst\.sal\.(?P<rest>.+)'
    topic_rename_format: 'lsst.agg1m.{rest}'
    window_size: 1m
    operations: [min, mean, median, stdev, max]

  # Exact quantiles would keep an hour of samples in memory.
  - topic_regex: '^lsst\.sal\.(?P<rest>.+)'
    topic_rename_format: 'lsst.agg1h.{rest}'
    window_size: 1h
    operations: [min, q1, mean, median, stdev, q3, max]
    quantile_method: sketch
