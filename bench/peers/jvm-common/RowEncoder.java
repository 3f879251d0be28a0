import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;

/** Turns a closed window into an Avro row in Confluent framing, without a GenericRecord. */
final class RowEncoder {
  private static final List<String> NAMES = Settings.IS_OF_COUNTERS ? Counters.NAMES : Statistics.NAMES;
  private static final int[] OPERATIONS = Settings.OPERATIONS.stream().mapToInt(NAMES::indexOf).toArray();
  private static final int PER_COLUMN = NAMES.size();
  private static final byte[] FRAME = ByteBuffer.allocate(5).putInt(1, Settings.OUTPUT_SCHEMA_ID).array();

  private final Statistics statistics = new Statistics();
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(bytes, null);
  private double[] results = new double[0];

  /** The benchmark's groups end in a string, which needs no escaping. */
  static byte[] keyOf(byte[] group) {
    if (group.length == 0) return null;
    boolean isGateway = Settings.PAYLOAD.endsWith("exploded");
    int textAt = isGateway ? 1 : 2;
    String text = new String(group, textAt, group.length - textAt, StandardCharsets.UTF_8);
    String head = switch (Settings.PAYLOAD) {
      case "observatory", "json", "protobuf" -> "{\"salIndex\":" + (group[0] >> 1) + ",\"sensorName\":\"";
      default -> isGateway ? "{\"readings_name\":\"" : "{\"key\":\"";
    };
    return (head + text + "\"}").getBytes(StandardCharsets.UTF_8);
  }

  /** Only counters need `previous`, which is the series' window before, or null. */
  byte[] encode(long startMs, byte[] group, byte[] state, byte[] previous) {
    int columns = WindowState.columns(state);
    if (results.length < columns * PER_COLUMN) results = new double[columns * PER_COLUMN];
    for (int column = 0; column < columns; column++) {
      if (Settings.IS_OF_COUNTERS) Counters.compute(state, previous, column, results, column * PER_COLUMN);
      else statistics.compute(state, column, results, column * PER_COLUMN);
    }
    try {
      bytes.reset();
      encoder.writeFixed(FRAME);
      encoder.writeDouble((startMs + Settings.WINDOW_MS / 2.0) / 1000);
      encoder.writeDouble(Settings.WINDOW_MS / 1000.0);
      encoder.writeLong(WindowState.count(state));
      encoder.writeFixed(group);
      for (int field = 0, column = 0; field < WindowState.fields(state); field++) {
        int length = WindowState.lengthOf(state, field);
        for (int operation : OPERATIONS) writeField(column * PER_COLUMN + operation, length);
        column += Math.abs(length);
      }
      encoder.flush();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return bytes.toByteArray();
  }

  private void writeField(int at, int length) throws IOException {
    if (length < 0) {
      encoder.writeDouble(results[at]);
      return;
    }
    encoder.setItemCount(length);
    for (int element = 0; element < length; element++) encoder.writeDouble(results[at + element * PER_COLUMN]);
    encoder.writeArrayEnd();
  }
}
