import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The aggregation in Kafka Streams. It uses the Processor API, since the DSL's windowed aggregate would serialize all
 * of a window's samples for every record, and its `suppress` would keep a second copy of them.
 */
public final class StreamsAggregator {
  public static void main(String[] args) {
    Topology topology = new Topology();
    // One sub-topology for each topic gives each its own stream time.
    for (String topic : Settings.TOPICS) {
      String store = topic + "-windows";
      var builder = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(store), Serdes.ByteArray(), Serdes.ByteArray());
      topology
          .addSource(topic + "-source", topic)
          .addProcessor(topic + "-aggregate", () -> new Windows(store), topic + "-source")
          .addStateStore(builder.withCachingEnabled(), topic + "-aggregate")
          .addSink(topic + "-sink", topic + Settings.OUTPUT_SUFFIX, topic + "-aggregate");
    }
    KafkaStreams streams = new KafkaStreams(topology, properties());
    streams.setUncaughtExceptionHandler(error -> {
      error.printStackTrace();
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
  }

  private static Properties properties() {
    Properties properties = new Properties();
    properties.put(StreamsConfig.APPLICATION_ID_CONFIG, Settings.APPLICATION_ID);
    properties.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, Settings.BROKER);
    properties.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    properties.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, Settings.COMMIT_MS);
    properties.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, Settings.THREADS);
    properties.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 256L << 20);
    properties.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    properties.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
    properties.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 100_000);
    properties.put(StreamsConfig.consumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 10_000);
    properties.put(StreamsConfig.consumerPrefix(ConsumerConfig.RECEIVE_BUFFER_CONFIG), -1);
    properties.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 << 10);
    // A static member takes its partitions back after a kill, without waiting for its old session to end.
    properties.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), Settings.APPLICATION_ID);
    return properties;
  }

  /**
   * Store keys are the window's start and then the group, so closed windows are one range. The store's cache
   * passes a window to the changelog once for each commit, not once for each record.
   */
  private static final class Windows implements Processor<byte[], byte[], byte[], byte[]> {
    /** In place of a start, for the last closed window of each counter. */
    private static final long PREVIOUS = Long.MAX_VALUE;

    private final String storeName;
    private final MessageDecoder decoder = MessageDecoder.create();
    private final Consumer<Reading> add = this::add;
    private final RowEncoder encoder = new RowEncoder();
    private ProcessorContext<byte[], byte[]> context;
    private KeyValueStore<byte[], byte[]> store;
    private long closedThroughMs = 0;

    Windows(String storeName) {
      this.storeName = storeName;
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
      this.context = context;
      store = context.getStateStore(storeName);
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      try {
        decoder.decode(record.key(), record.value(), record.timestamp(), add);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }

    /** Time is taken here, since a TimestampExtractor would decode each message a second time. */
    private void add(Reading reading) {
      long closableMs = startOf(reading.timeMs - Settings.GRACE_MS);
      if (closableMs > closedThroughMs) closeThrough(closableMs);
      long startMs = startOf(reading.timeMs);
      if (startMs < closedThroughMs) return;
      byte[] storeKey = storeKeyOf(startMs, reading.group, reading.groupLength);
      store.put(storeKey, WindowState.add(store.get(storeKey), reading));
    }

    private void closeThrough(long endMs) {
      List<KeyValue<byte[], byte[]>> closed = new ArrayList<>();
      byte[] none = new byte[0];
      try (var range = store.range(storeKeyOf(closedThroughMs, none, 0), storeKeyOf(endMs - 1, none, 0))) {
        range.forEachRemaining(closed::add);
      }
      closedThroughMs = endMs;
      for (KeyValue<byte[], byte[]> window : closed) {
        long startMs = ByteBuffer.wrap(window.key).getLong();
        byte[] group = Arrays.copyOfRange(window.key, Long.BYTES, window.key.length);
        byte[] previous = Settings.IS_OF_COUNTERS ? exchangePrevious(group, window.value) : null;
        context.forward(new Record<>(RowEncoder.keyOf(group), encoder.encode(startMs, group, window.value, previous), startMs));
        store.put(window.key, null);
      }
    }

    private byte[] exchangePrevious(byte[] group, byte[] state) {
      byte[] storeKey = storeKeyOf(PREVIOUS, group, group.length);
      byte[] previous = store.get(storeKey);
      store.put(storeKey, state);
      return previous;
    }

    private static long startOf(long timeMs) {
      return timeMs - timeMs % Settings.WINDOW_MS;
    }

    private static byte[] storeKeyOf(long startMs, byte[] group, int length) {
      return ByteBuffer.allocate(Long.BYTES + length).putLong(startMs).put(group, 0, length).array();
    }
  }
}
