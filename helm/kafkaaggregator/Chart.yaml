apiVersion: v2
name: kafkaaggregator
description: Downsamples Kafka telemetry into windowed statistics of every numeric field, written exactly once as Avro.
type: application
version: 1.3.0
appVersion: 1.3.0
kubeVersion: '>=1.25.0-0'
keywords: [kafka, telemetry, aggregation]
