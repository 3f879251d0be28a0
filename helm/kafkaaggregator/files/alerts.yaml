# Copied from monitoring/alerts.yaml by "npm run generate".
# Prometheus rules for kafkaaggregator. docs/runbook.md has an entry for each alert.
# Series are combined over workers, so that an alert stays one alert when its topic moves to another worker.
# increase() misses what a counter gathered before its first scrape. So the alerts on counters also look for a value
# that is new, and for any value in a process that has just restarted.
groups:
  - name: kafkaaggregator
    rules:
      - alert: KafkaAggregatorLagGrowing
        expr: |
          sum by (namespace, job, topic) (kafkaaggregator_consumer_lag) > 1000
          and
          sum by (namespace, job, topic) (min_over_time(kafkaaggregator_consumer_lag[2m]))
            > sum by (namespace, job, topic) (kafkaaggregator_consumer_lag offset 10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'The lag of {{ $labels.topic }} is growing.'
          description: 'It is {{ $value | humanize }} messages behind. See whether the topic is held or its worker is at its limit.'

      - alert: KafkaAggregatorTopicInError
        expr: max by (namespace, job, topic) (kafkaaggregator_topic_error) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: 'An error holds {{ $labels.topic }} at its checkpoint.'
          description: 'It gives no rows until the cause is cured. "kafkaaggregator status" names the cause and the cure.'

      - alert: KafkaAggregatorTopicNotice
        expr: max by (namespace, job, topic, code) (last_over_time(kafkaaggregator_topic_notice[2m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The rows of {{ $labels.topic }} are probably not what was meant: {{ $labels.code }}.'
          description: '"kafkaaggregator status" gives the cause and the cure. If it is meant, add the code to muted_notices.'

      - alert: KafkaAggregatorLedgerUnbalanced
        expr: max by (namespace, job, topic) (last_over_time(kafkaaggregator_ledger_unbalanced[2m]))
        labels:
          severity: critical
        annotations:
          summary: 'The ledger of {{ $labels.topic }} does not balance.'
          description: 'Its rows may be wrong. Please report it, with the output of "kafkaaggregator report".'

      - alert: KafkaAggregatorRecordsDropped
        expr: |
          sum by (namespace, job, topic, reason) (
            increase(kafkaaggregator_messages_dropped_total{reason!="tombstone"}[15m]) > 0
            or (
              last_over_time(kafkaaggregator_messages_dropped_total{reason!="tombstone"}[15m]) > 0
              unless last_over_time(kafkaaggregator_messages_dropped_total[15m]) == last_over_time(kafkaaggregator_messages_dropped_total[1h] offset 15m)
            )
            or (
              kafkaaggregator_messages_dropped_total{reason!="tombstone"} > 0
              and on (namespace, job, instance) changes(kafkaaggregator_process_start_time_seconds[15m]) > 0
            )
          )
        labels:
          severity: warning
        annotations:
          summary: 'Records of {{ $labels.topic }} were dropped as {{ $labels.reason }}.'
          description: 'They are in no row. The log names their partitions and offsets.'

      - alert: KafkaAggregatorSamplesDropped
        expr: |
          sum by (namespace, job, topic, reason) (
            increase(kafkaaggregator_samples_dropped_total[15m]) > 0
            or (
              last_over_time(kafkaaggregator_samples_dropped_total[15m])
              unless last_over_time(kafkaaggregator_samples_dropped_total[15m]) == last_over_time(kafkaaggregator_samples_dropped_total[1h] offset 15m)
            )
            or (
              kafkaaggregator_samples_dropped_total
              and on (namespace, job, instance) changes(kafkaaggregator_process_start_time_seconds[15m]) > 0
            )
          )
        labels:
          severity: warning
        annotations:
          summary: 'Samples of {{ $labels.topic }} were dropped as {{ $labels.reason }}.'
          description: 'They are in no row, although other samples of their messages are.'

      - alert: KafkaAggregatorCheckpointStale
        expr: max by (namespace, job, topic) (kafkaaggregator_checkpoint_age_seconds) > 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: 'The checkpoint of {{ $labels.topic }} is stale.'
          description: 'Nothing has been committed for {{ $value | humanizeDuration }}. Check the brokers and the registries.'

      - alert: KafkaAggregatorNearRetention
        expr: min by (namespace, job, topic) (kafkaaggregator_retention_margin_ratio) < 0.2
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: 'Retention is about to delete records of {{ $labels.topic }} that are still needed.'
          description: 'Only {{ $value | humanizePercentage }} of the log lies before them. Raise its retention now.'

      - alert: KafkaAggregatorOffsetsLost
        expr: |
          sum by (namespace, job, topic) (
            increase(kafkaaggregator_offsets_lost_total[1h]) > 0
            or (
              last_over_time(kafkaaggregator_offsets_lost_total[1h]) > 0
              unless last_over_time(kafkaaggregator_offsets_lost_total[1h]) == last_over_time(kafkaaggregator_offsets_lost_total[1h] offset 1h)
            )
            or (
              kafkaaggregator_offsets_lost_total > 0
              and on (namespace, job, instance) changes(kafkaaggregator_process_start_time_seconds[1h]) > 0
            )
            or kafkaaggregator_held_offsets_lost
          )
        labels:
          severity: critical
        annotations:
          summary: 'Retention deleted records of {{ $labels.topic }} before they were read.'
          description: 'Rows of that time are missing or incomplete. The log names the offsets.'

      # The metric is a total over all runs, so only its growth alerts.
      - alert: KafkaAggregatorLogTruncated
        expr: |
          max by (namespace, job, topic) (kafkaaggregator_offsets_truncated)
          unless max by (namespace, job, topic) (kafkaaggregator_offsets_truncated)
            <= max by (namespace, job, topic) (max_over_time(kafkaaggregator_offsets_truncated[1h] offset 1h))
        labels:
          severity: warning
        annotations:
          summary: 'The log of {{ $labels.topic }} lost records that had been read.'
          description: 'Rows may count records that the source no longer has. Look for an unclean leader election.'

      - alert: KafkaAggregatorWorkerUnwell
        expr: kafkaaggregator_ready == 0 or kafkaaggregator_worker_problems > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'The worker {{ $labels.instance }} is not ready, or has a problem.'
          description: 'Its status page and its log say what is wrong.'

      - alert: KafkaAggregatorReloadFailed
        expr: kafkaaggregator_config_reload_success == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The worker {{ $labels.instance }} refuses its config file.'
          description: 'It runs on its old rules, and may not start again. Its status page and its log say what is wrong.'

      - alert: KafkaAggregatorRestartNeeded
        expr: kafkaaggregator_config_restart_needed > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: 'The config file of {{ $labels.instance }} has changes that need a restart.'
          description: 'Its status page and its log name the settings.'

      - alert: KafkaAggregatorWorkerDown
        expr: up == 0 and on (namespace, job, instance) last_over_time(kafkaaggregator_ready[1d])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: 'The worker {{ $labels.instance }} does not answer.'
          description: 'It has stopped or is frozen. No other alert covers its topics until another worker has them.'
