import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Interns Flink's keys: a message allocates none, and the state's maps find a cached hash and the same instance. */
final class SeriesNames {
  /** Between the topic and the group's bytes. No topic's name holds it. */
  private static final char SEPARATOR = '/';

  private final Map<String, Map<ByteBuffer, String>> byTopic = new HashMap<>();
  private Map<ByteBuffer, String> names;
  private String topic;
  private ByteBuffer probe;

  static String topicOf(String series) {
    int separator = series.indexOf(SEPARATOR);
    return separator < 0 ? series : series.substring(0, separator);
  }

  static byte[] groupOf(String series) {
    int separator = series.indexOf(SEPARATOR);
    return separator < 0 ? new byte[0] : series.substring(separator + 1).getBytes(StandardCharsets.ISO_8859_1);
  }

  /** Every call must pass the same Reading. */
  String of(String topic, Reading reading) {
    if (reading.groupLength == 0) return topic;
    if (!topic.equals(this.topic)) {
      this.topic = topic;
      names = byTopic.computeIfAbsent(topic, unused -> new HashMap<>());
      probe = ByteBuffer.wrap(reading.group);
    }
    String name = names.get(probe.limit(reading.groupLength));
    if (name != null) return name;
    byte[] group = Arrays.copyOf(reading.group, reading.groupLength);
    name = topic + SEPARATOR + new String(group, StandardCharsets.ISO_8859_1);
    names.put(ByteBuffer.wrap(group), name);
    return name;
  }
}
