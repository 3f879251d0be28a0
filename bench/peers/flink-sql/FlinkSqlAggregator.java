import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** The aggregation as a user of Flink SQL would write it: two tables, a TUMBLE window and the built-in functions. */
public final class FlinkSqlAggregator {
  private static final List<String> FIELDS = List.of(System.getenv("FIELDS").split(","));
  private static final boolean IS_JSON = Settings.PAYLOAD.equals("json");

  public static void main(String[] args) throws Exception {
    TableEnvironment tables = TableEnvironment.create(Configuration.fromMap(Map.of(
        "parallelism.default", String.valueOf(Settings.THREADS),
        "execution.checkpointing.interval", Settings.COMMIT_MS + "ms",
        "execution.checkpointing.dir", Path.of("checkpoints").toAbsolutePath().toUri().toString(),
        "pipeline.object-reuse", "true",
        "table.local-time-zone", "UTC",
        "restart-strategy.type", "none",
        "rest.bind-address", "127.0.0.1",
        "jobmanager.bind-host", "127.0.0.1",
        "taskmanager.bind-host", "127.0.0.1")));
    tables.executeSql(source());
    tables.executeSql(sink());
    tables.executeSql(query()).await();
  }

  private static String format(String registry) {
    return IS_JSON ? "'format' = 'json'" : "'format' = 'avro-confluent', 'avro-confluent.url' = '" + registry + "'";
  }

  /** The job has one watermark, so small fetches keep a backlog's topics in step and its open windows few. */
  private static String source() {
    List<String> columns = FIELDS.stream()
        .map(field -> field + (!field.startsWith("temperature") ? " INT" : IS_JSON ? " DOUBLE" : " FLOAT"))
        .toList();
    return """
        CREATE TABLE readings (
          salIndex INT, private_sndStamp DOUBLE, sensorName STRING, %s,
          topic STRING METADATA VIRTUAL,
          measured AS TO_TIMESTAMP_LTZ(CAST(private_sndStamp * 1000 + 0.5 AS BIGINT), 3),
          WATERMARK FOR measured AS measured - INTERVAL '%d' SECOND
        ) WITH (
          'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', 'properties.group.id' = '%s',
          'properties.max.partition.fetch.bytes' = '32768', 'scan.startup.mode' = 'earliest-offset', %s
        )""".formatted(String.join(", ", columns), Settings.GRACE_MS / 1000, String.join(";", Settings.TOPICS),
        Settings.BROKER, Settings.APPLICATION_ID, format(Settings.SOURCE_REGISTRY));
  }

  private static String sink() {
    List<String> columns = new ArrayList<>();
    for (String field : FIELDS) for (String operation : Settings.OPERATIONS) columns.add(operation + "_" + field + " DOUBLE");
    return """
        CREATE TABLE summaries (
          topic STRING METADATA, `time` DOUBLE, window_size DOUBLE, `count` BIGINT, salIndex INT, sensorName STRING, %s
        ) WITH (
          'connector' = 'kafka', 'topic-pattern' = '.*%s', 'properties.bootstrap.servers' = '%s', 'format' = 'json',
          'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%s',
          'properties.transaction.timeout.ms' = '600000'
        )""".formatted(String.join(", ", columns), Settings.OUTPUT_SUFFIX, Settings.BROKER, Settings.APPLICATION_ID);
  }

  /** The planner computes a field's equal calls of PERCENTILE once. */
  private static String query() {
    List<String> columns = new ArrayList<>();
    for (String field : FIELDS) {
      String value = "CAST(" + field + " AS DOUBLE)";
      String quartiles = "PERCENTILE(" + value + ", ARRAY[0.25, 0.5, 0.75])";
      for (String operation : Settings.OPERATIONS) {
        columns.add(switch (operation) {
          case "q1" -> quartiles + "[1]";
          case "median" -> quartiles + "[2]";
          case "q3" -> quartiles + "[3]";
          case "mean" -> "AVG(" + value + ")";
          // Rounding can make the variance of a constant column negative, and STDDEV_SAMP then gives NaN.
          case "stdev" -> "SQRT(ABS(VAR_SAMP(" + value + ")))";
          default -> operation + "(" + value + ")";
        });
      }
    }
    double seconds = Settings.WINDOW_MS / 1000.0;
    return """
        INSERT INTO summaries
        SELECT topic || '%s', TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) + %s, %s, COUNT(*),
          salIndex, sensorName, %s
        FROM TUMBLE(TABLE readings, DESCRIPTOR(measured), INTERVAL '%d' SECOND)
        GROUP BY window_start, window_end, topic, salIndex, sensorName
        """.formatted(Settings.OUTPUT_SUFFIX, seconds / 2 + "e0", seconds + "e0", String.join(", ", columns), (long) seconds);
  }
}
