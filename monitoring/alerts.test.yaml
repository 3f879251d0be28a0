# Run with: promtool test rules monitoring/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: lag alerts when it grows, not when it is small, level or shrinking
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_consumer_lag{topic="growing",partition="0"}', values: '0+100x40' }
      - { series: 'kafkaaggregator_consumer_lag{topic="growing",partition="1"}', values: '0+100x40' }
      - { series: 'kafkaaggregator_consumer_lag{topic="small",partition="0"}', values: '0+10x40' }
      - { series: 'kafkaaggregator_consumer_lag{topic="level",partition="0"}', values: '5000x40' }
      - { series: 'kafkaaggregator_consumer_lag{topic="shrinking",partition="0"}', values: '900000-9000x40' }
    alert_rule_test:
      - { alertname: KafkaAggregatorLagGrowing, eval_time: 20m, exp_alerts: [] }
      - alertname: KafkaAggregatorLagGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { topic: growing, severity: warning }
            exp_annotations:
              summary: The lag of growing is growing.
              description: It is 6k messages behind. See whether the topic is held or its worker is at its limit.

  - name: an error alerts though its topic moves, and a passing one does not
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_topic_error{topic="held",instance="a"}', values: '1 1 1 stale' }
      - { series: 'kafkaaggregator_topic_error{topic="held",instance="b"}', values: '_ _ _ 1 1 1 1' }
      - { series: 'kafkaaggregator_topic_error{topic="passing",instance="a"}', values: '0 0 0 0 1 1 1' }
    alert_rule_test:
      - alertname: KafkaAggregatorTopicInError
        eval_time: 6m
        exp_alerts:
          - exp_labels: { topic: held, severity: critical }
            exp_annotations:
              summary: An error holds held at its checkpoint.
              description: It gives no rows until the cause is cured. "kafkaaggregator status" names the cause and the cure.

  - name: one dropped record alerts for a while, and tombstones never do
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_messages_dropped_total{topic="a",reason="late"}', values: '0x4 1x30' }
      - { series: 'kafkaaggregator_messages_dropped_total{topic="a",reason="tombstone"}', values: '0+5x35' }
    alert_rule_test:
      - alertname: KafkaAggregatorRecordsDropped
        eval_time: 6m
        exp_alerts:
          - exp_labels: { topic: a, reason: late, severity: warning }
            exp_annotations:
              summary: Records of a were dropped as late.
              description: They are in no row. The log names their partitions and offsets.
      - { alertname: KafkaAggregatorRecordsDropped, eval_time: 25m, exp_alerts: [] }

  - name: a checkpoint that ages alerts, and that of an idle topic does not
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_checkpoint_age_seconds{topic="stale"}', values: '0+60x15' }
      - { series: 'kafkaaggregator_checkpoint_age_seconds{topic="idle"}', values: '0x15' }
    alert_rule_test:
      - { alertname: KafkaAggregatorCheckpointStale, eval_time: 10m, exp_alerts: [] }
      - alertname: KafkaAggregatorCheckpointStale
        eval_time: 12m
        exp_alerts:
          - exp_labels: { topic: stale, severity: critical }
            exp_annotations:
              summary: The checkpoint of stale is stale.
              description: Nothing has been committed for 12m 0s. Check the brokers and the registries.

  - name: staying near the start of the log alerts, and reading away from it does not
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_retention_margin_ratio{topic="near"}', values: '0.1x20' }
      - { series: 'kafkaaggregator_retention_margin_ratio{topic="new"}', values: '0+0.05x20' }
    alert_rule_test:
      - alertname: KafkaAggregatorNearRetention
        eval_time: 16m
        exp_alerts:
          - exp_labels: { topic: near, severity: critical }
            exp_annotations:
              summary: Retention is about to delete records of near that are still needed.
              description: Only 10% of the log lies before them. Raise its retention now.

  - name: lost offsets alert, also those found at start-up before the first scrape
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_offsets_lost_total{topic="running"}', values: '0x70 9x80' }
      - { series: 'kafkaaggregator_offsets_lost_total{topic="started"}', values: '_x70 9x80' }
      - { series: 'kafkaaggregator_offsets_lost_total{topic="whole"}', values: '0x150' }
    alert_rule_test:
      - alertname: KafkaAggregatorOffsetsLost
        eval_time: 75m
        exp_alerts:
          - exp_labels: { topic: running, severity: critical }
            exp_annotations:
              summary: Retention deleted records of running before they were read.
              description: Rows of that time are missing or incomplete. The log names the offsets.
          - exp_labels: { topic: started, severity: critical }
            exp_annotations:
              summary: Retention deleted records of started before they were read.
              description: Rows of that time are missing or incomplete. The log names the offsets.
      - { alertname: KafkaAggregatorOffsetsLost, eval_time: 145m, exp_alerts: [] }

  - name: a worker that never joins or has a lasting problem alerts, and one that starts up does not
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_ready{instance="out"}', values: '0x12' }
      - { series: 'kafkaaggregator_ready{instance="starting"}', values: '0 0 1x10' }
      - { series: 'kafkaaggregator_worker_problems{instance="troubled"}', values: '1x12' }
    alert_rule_test:
      - alertname: KafkaAggregatorWorkerUnwell
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: out, severity: warning }
            exp_annotations:
              summary: The worker out is not ready, or has a problem.
              description: Its status page and its log say what is wrong.
          - exp_labels: { instance: troubled, severity: warning }
            exp_annotations:
              summary: The worker troubled is not ready, or has a problem.
              description: Its status page and its log say what is wrong.

  - name: drops before the first scrape alert, and old drops do not after a missed scrape
    interval: 1m
    input_series:
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="started",reason="late",instance="a"}',
          values: '_x40 7x40',
        }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="started",reason="tombstone",instance="a"}',
          values: '_x40 7x40',
        }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="moved",reason="late",instance="a"}',
          values: '_x40 7 stale',
        }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="returned",reason="late",instance="a"}',
          values: '2x20 stale _x18 5x40',
        }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="restarted",reason="late",instance="b"}',
          values: '7x80',
        }
      - { series: 'kafkaaggregator_process_start_time_seconds{instance="b"}', values: '0x40 2400x40' }
      - { series: 'kafkaaggregator_process_start_time_seconds{instance="a"}', values: '0x80' }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="old",reason="late",instance="a"}',
          values: '7x28 stale _x2 7x50',
        }
      - {
          series: 'kafkaaggregator_messages_dropped_total{topic="clean",reason="late",instance="a"}',
          values: '_x40 0x40',
        }
    alert_rule_test:
      - alertname: KafkaAggregatorRecordsDropped
        eval_time: 45m
        exp_alerts:
          - exp_labels: { topic: started, reason: late, severity: warning }
            exp_annotations:
              summary: Records of started were dropped as late.
              description: They are in no row. The log names their partitions and offsets.
          - exp_labels: { topic: moved, reason: late, severity: warning }
            exp_annotations:
              summary: Records of moved were dropped as late.
              description: They are in no row. The log names their partitions and offsets.
          - exp_labels: { topic: returned, reason: late, severity: warning }
            exp_annotations:
              summary: Records of returned were dropped as late.
              description: They are in no row. The log names their partitions and offsets.
          - exp_labels: { topic: restarted, reason: late, severity: warning }
            exp_annotations:
              summary: Records of restarted were dropped as late.
              description: They are in no row. The log names their partitions and offsets.
      - { alertname: KafkaAggregatorRecordsDropped, eval_time: 60m, exp_alerts: [] }

  - name: a truncation alerts for an hour, and not again when another worker takes the topic
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_offsets_truncated{topic="cut",instance="a"}', values: '_x10 50x80 stale' }
      - { series: 'kafkaaggregator_offsets_truncated{topic="cut",instance="b"}', values: '_x92 50x20 60x20' }
    alert_rule_test:
      - alertname: KafkaAggregatorLogTruncated
        eval_time: 15m
        exp_alerts: &truncated
          - exp_labels: { topic: cut, severity: warning }
            exp_annotations:
              summary: The log of cut lost records that had been read.
              description: Rows may count records that the source no longer has. Look for an unclean leader election.
      - { alertname: KafkaAggregatorLogTruncated, eval_time: 100m, exp_alerts: [] }
      - { alertname: KafkaAggregatorLogTruncated, eval_time: 120m, exp_alerts: *truncated }

  - name: the loss of a held topic alerts while it lasts, and so does one that a restart hides
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_held_offsets_lost{topic="held"}', values: '_x70 9+1x10 stale' }
      - { series: 'kafkaaggregator_offsets_lost_total{topic="restarted",instance="a"}', values: '9x150' }
      - { series: 'kafkaaggregator_process_start_time_seconds{instance="a"}', values: '0x70 4200x80' }
    alert_rule_test:
      - alertname: KafkaAggregatorOffsetsLost
        eval_time: 75m
        exp_alerts:
          - exp_labels: { topic: held, severity: critical }
            exp_annotations:
              summary: Retention deleted records of held before they were read.
              description: Rows of that time are missing or incomplete. The log names the offsets.
          - exp_labels: { topic: restarted, severity: critical }
            exp_annotations:
              summary: Retention deleted records of restarted before they were read.
              description: Rows of that time are missing or incomplete. The log names the offsets.
      - { alertname: KafkaAggregatorOffsetsLost, eval_time: 145m, exp_alerts: [] }

  - name: a notice alerts through a handover until its cause has gone, and a passing one does not
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_topic_notice{topic="a",code="unmatched_name",instance="a"}', values: '1 1 1 stale' }
      - {
          series: 'kafkaaggregator_topic_notice{topic="a",code="unmatched_name",instance="b"}',
          values: '_ _ _ _ 1x5 stale',
        }
      - {
          series: 'kafkaaggregator_topic_notice{topic="a",code="many_dropped",instance="b"}',
          values: '_ _ _ _ 1 1 stale',
        }
    alert_rule_test:
      - alertname: KafkaAggregatorTopicNotice
        eval_time: 6m
        exp_alerts:
          - exp_labels: { topic: a, code: unmatched_name, severity: warning }
            exp_annotations:
              summary: 'The rows of a are probably not what was meant: unmatched_name.'
              description: '"kafkaaggregator status" gives the cause and the cure. If it is meant, add the code to muted_notices.'
      - { alertname: KafkaAggregatorTopicNotice, eval_time: 13m, exp_alerts: [] }

  - name: an unbalanced ledger alerts at the first scrape
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_ledger_unbalanced{topic="a"}', values: '_ _ 1' }
    alert_rule_test:
      - { alertname: KafkaAggregatorLedgerUnbalanced, eval_time: 1m, exp_alerts: [] }
      - alertname: KafkaAggregatorLedgerUnbalanced
        eval_time: 2m
        exp_alerts:
          - exp_labels: { topic: a, severity: critical }
            exp_annotations:
              summary: The ledger of a does not balance.
              description: Its rows may be wrong. Please report it, with the output of "kafkaaggregator report".

  - name: a worker that stops answering alerts, and a restart or another program does not
    interval: 1m
    input_series:
      - { series: 'up{instance="frozen"}', values: '1 1 0x10' }
      - { series: 'kafkaaggregator_ready{instance="frozen"}', values: '1 1 stale' }
      - { series: 'up{instance="restarted"}', values: '1 1 0 0 1x8' }
      - { series: 'kafkaaggregator_ready{instance="restarted"}', values: '1 1 stale _ 1x8' }
      - { series: 'up{instance="other"}', values: '0x12' }
    alert_rule_test:
      - alertname: KafkaAggregatorWorkerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { instance: frozen, severity: critical }
            exp_annotations:
              summary: The worker frozen does not answer.
              description: It has stopped or is frozen. No other alert covers its topics until another worker has them.

  - name: a dropped sample alerts for a while, though its series appears only with it
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_samples_dropped_total{topic="a",reason="late"}', values: '_x4 1x30' }
    alert_rule_test:
      - alertname: KafkaAggregatorSamplesDropped
        eval_time: 6m
        exp_alerts:
          - exp_labels: { topic: a, reason: late, severity: warning }
            exp_annotations:
              summary: Samples of a were dropped as late.
              description: They are in no row, although other samples of their messages are.
      - { alertname: KafkaAggregatorSamplesDropped, eval_time: 25m, exp_alerts: [] }

  - name: a config file alerts when it stays refused or waits for a restart, and not when it is soon put right
    interval: 1m
    input_series:
      - { series: 'kafkaaggregator_config_reload_success{instance="a"}', values: '1 0x10' }
      - { series: 'kafkaaggregator_config_reload_success{instance="b"}', values: '1 0 0 1x8' }
      - { series: 'kafkaaggregator_config_restart_needed{instance="a"}', values: '0x40' }
      - { series: 'kafkaaggregator_config_restart_needed{instance="b"}', values: '2x40' }
    alert_rule_test:
      - alertname: KafkaAggregatorReloadFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: The worker a refuses its config file.
              description: It runs on its old rules, and may not start again. Its status page and its log say what is wrong.
      - alertname: KafkaAggregatorRestartNeeded
        eval_time: 35m
        exp_alerts:
          - exp_labels: { instance: b, severity: warning }
            exp_annotations:
              summary: The config file of b has changes that need a restart.
              description: Its status page and its log name the settings.
