import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.lineage.DefaultKafkaDatasetFacet;
import org.apache.flink.connector.kafka.lineage.DefaultKafkaDatasetIdentifier;
import org.apache.flink.connector.kafka.lineage.KafkaDatasetFacet;
import org.apache.flink.connector.kafka.lineage.KafkaDatasetFacetProvider;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The aggregation in Flink's DataStream API, on a mini-cluster inside this process. */
public final class FlinkAggregator {
  private static final Path CHECKPOINTS = Path.of("checkpoints").toAbsolutePath();

  public static void main(String[] args) throws Exception {
    Configuration configuration = configuration();
    lastCheckpoint().ifPresent(path -> configuration.setString("execution.state-recovery.path", path.toUri().toString()));
    var environment = StreamExecutionEnvironment.createLocalEnvironment(Settings.THREADS, configuration);
    WatermarkStrategy<Reading> watermarks = WatermarkStrategy.<Reading>forBoundedOutOfOrderness(Duration.ofMillis(Settings.GRACE_MS - 1))
        .withTimestampAssigner((reading, timestamp) -> reading.timeMs);
    DataStream<Reading> readings = environment.fromSource(source(), watermarks, "source");
    KeySelector<Reading, String> series = reading -> reading.series;
    // With one subtask there is nothing to shuffle, so the job is one chain and no record is serialized.
    KeyedStream<Reading, String> keyed = Settings.THREADS == 1
        ? DataStreamUtils.reinterpretAsKeyedStream(readings, series, Types.STRING)
        : readings.keyBy(series, Types.STRING);
    keyed
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(Settings.WINDOW_MS)))
        .aggregate(new Accumulate(), new Summarize())
        .sinkTo(sink());
    environment.execute(Settings.APPLICATION_ID);
  }

  /** A mini-cluster has no high-availability store that would remember it after a kill. */
  private static Optional<Path> lastCheckpoint() throws IOException {
    try (var files = Files.walk(Files.createDirectories(CHECKPOINTS))) {
      return files.filter(path -> path.endsWith("_metadata")).max(Comparator.comparing(path -> path.toFile().lastModified()));
    }
  }

  private static Configuration configuration() {
    return Configuration.fromMap(Map.of(
        "execution.checkpointing.mode", "EXACTLY_ONCE",
        "execution.checkpointing.interval", Settings.COMMIT_MS + "ms",
        "execution.checkpointing.dir", CHECKPOINTS.toUri().toString(),
        "state.backend.type", "hashmap",
        "pipeline.object-reuse", "true",
        "pipeline.generic-types", "false",
        "pipeline.auto-watermark-interval", "20ms",
        "restart-strategy.type", "none",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1"));
  }

  private static KafkaSource<Reading> source() {
    return KafkaSource.<Reading>builder()
        .setBootstrapServers(Settings.BROKER)
        .setGroupId(Settings.APPLICATION_ID)
        .setTopics(Settings.TOPICS)
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setDeserializer(new Decode())
        .setProperty("isolation.level", "read_committed")
        .setProperty("max.poll.records", "10000")
        // The watermark waits for the last partition of a fetch, and a compressed megabyte holds minutes of records.
        .setProperty("max.partition.fetch.bytes", String.valueOf(Settings.IS_COMPRESSED ? 128 << 10 : 1 << 20))
        .setProperty("receive.buffer.bytes", "-1")
        .build();
  }

  private static KafkaSink<Row> sink() {
    return KafkaSink.<Row>builder()
        .setBootstrapServers(Settings.BROKER)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(Settings.APPLICATION_ID)
        // The default makes a new producer for every checkpoint.
        .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
        .setProperty("transaction.timeout.ms", "600000")
        .setProperty("batch.size", String.valueOf(256 << 10))
        .setProperty("linger.ms", "100")
        .setRecordSerializer(new Address())
        .build();
  }

  public static final class Row {
    public String topic;
    public long startMs;
    public byte[] key;
    public byte[] value;
  }

  private static final class Address implements KafkaRecordSerializationSchema<Row>, KafkaDatasetFacetProvider {
    @Override
    public ProducerRecord<byte[], byte[]> serialize(Row row, KafkaSinkContext context, Long timestamp) {
      return new ProducerRecord<>(row.topic, null, row.startMs, row.key, row.value);
    }

    @Override
    public Optional<KafkaDatasetFacet> getKafkaDatasetFacet() {
      var outputs = Settings.TOPICS.stream().map(topic -> topic + Settings.OUTPUT_SUFFIX).toList();
      return Optional.of(new DefaultKafkaDatasetFacet(DefaultKafkaDatasetIdentifier.ofTopics(outputs)));
    }
  }

  private static final class Decode implements KafkaRecordDeserializationSchema<Reading> {
    private transient MessageDecoder decoder;
    private transient SeriesNames names;

    @Override
    public void open(DeserializationSchema.InitializationContext context) {
      decoder = MessageDecoder.create();
      names = new SeriesNames();
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<Reading> out) throws IOException {
      decoder.decode(record.key(), record.value(), record.timestamp(), reading -> {
        reading.series = names.of(record.topic(), reading);
        out.collect(reading);
      });
    }

    @Override
    public TypeInformation<Reading> getProducedType() {
      return Types.POJO(Reading.class);
    }
  }

  private static final class Accumulate implements AggregateFunction<Reading, byte[], byte[]> {
    @Override
    public byte[] createAccumulator() {
      return new byte[0];
    }

    @Override
    public byte[] add(Reading reading, byte[] state) {
      return WindowState.add(state, reading);
    }

    @Override
    public byte[] getResult(byte[] state) {
      return state;
    }

    @Override
    public byte[] merge(byte[] one, byte[] other) {
      throw new UnsupportedOperationException("Tumbling windows never merge");
    }
  }

  private static final class Summarize extends ProcessWindowFunction<byte[], Row, String, TimeWindow> {
    private transient RowEncoder encoder;
    private transient ValueState<byte[]> previousWindow;

    @Override
    public void open(OpenContext context) {
      encoder = new RowEncoder();
      previousWindow = getRuntimeContext().getState(new ValueStateDescriptor<>("previous", byte[].class));
    }

    @Override
    public void process(String series, Context context, Iterable<byte[]> states, Collector<Row> out) throws IOException {
      byte[] group = SeriesNames.groupOf(series);
      byte[] state = states.iterator().next();
      byte[] previous = Settings.IS_OF_COUNTERS ? previousWindow.value() : null;
      if (Settings.IS_OF_COUNTERS) previousWindow.update(state);
      Row row = new Row();
      row.topic = SeriesNames.topicOf(series) + Settings.OUTPUT_SUFFIX;
      row.startMs = context.window().getStart();
      row.key = RowEncoder.keyOf(group);
      row.value = encoder.encode(row.startMs, group, state, previous);
      out.collect(row);
    }
  }
}
