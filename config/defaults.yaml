# The settings of kafka-aggregator, at their defaults. Copy this file and change what you need:
#   kafkaaggregator worker --config defaults.yaml
#   helm install kafkaaggregator helm/kafkaaggregator --set-file config=defaults.yaml
# A variable or a flag overrides the file. docs/settings.md lists every setting.

broker: kafka://localhost:9092

# Source schemas are read here. Output schemas go here too, unless internal_registry_url names another registry.
# Give it one when this registry is a mirror, so that schema ids can't collide.
registry_url: http://localhost:8081
# internal_registry_url: http://localhost:28081

# Anchored at the start only. Single quotes keep backslashes as they are.
topic_regex: '^example-[0-9][0-9][0-9]?$'
excluded_topics: []
topic_rename_format: '{source_topic_name}-aggregated'
topic_partitions: 4

# In seconds, or with a unit: 100ms, 5m, 1h, 1d.
# A list such as [1s, 1m] makes an output for each size, and needs {window_size} in topic_rename_format.
window_size: 1
window_expires: 1

operations: [min, q1, mean, median, stdev, q3, max]
# With fewer values than this, each statistic is the window's first value.
min_sample_size: 2
excluded_field_names: [time, window_size, count]

# For init-example and produce.
source_topic_name_prefix: example
ntopics: 10
nfields: 10
frequency: 10
max_messages: 10
