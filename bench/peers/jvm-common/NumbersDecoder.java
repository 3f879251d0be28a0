import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.avro.Schema;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** Reads Avro in Confluent framing straight into one reused array of doubles, without a GenericRecord. */
final class NumbersDecoder implements MessageDecoder {
  private enum Step { SKIP_DOUBLE, DOUBLE, FLOAT_ARRAY }

  private final Map<Integer, Step[]> stepsById = new HashMap<>();
  private final Reading reading = new Reading();
  private BinaryDecoder decoder;
  private int schemaId = -1;
  private Step[] steps;

  @Override
  public void decode(byte[] key, byte[] framed, long timestampMs, Consumer<Reading> out) {
    int id = ByteBuffer.wrap(framed).getInt(1);
    if (id != schemaId) useSchema(id);
    decoder = DecoderFactory.get().binaryDecoder(framed, FRAME_BYTES, framed.length - FRAME_BYTES, decoder);
    if (reading.values.length < framed.length / Float.BYTES) reading.values = new double[framed.length / Float.BYTES];
    double[] values = reading.values;
    int count = 0;
    int field = 0;
    try {
      for (Step step : steps) {
        if (step == Step.DOUBLE) {
          values[count++] = decoder.readDouble();
          reading.lengths[field++] = -1;
        } else if (step == Step.FLOAT_ARRAY) {
          int first = count;
          for (long block = decoder.readArrayStart(); block != 0; block = decoder.arrayNext()) {
            for (int item = (int) block; item > 0; item--) values[count++] = decoder.readFloat();
          }
          reading.lengths[field++] = count - first;
        } else {
          decoder.skipFixed(Double.BYTES);
        }
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    reading.valueCount = count;
    reading.timeMs = timestampMs;
    reading.groupLength = 0;
    if (key != null) {
      // The branch of the row's union.
      reading.addToGroup(1);
      reading.addToGroup(key, 0, key.length);
    }
    out.accept(reading);
  }

  private void useSchema(int id) {
    schemaId = id;
    steps = stepsById.computeIfAbsent(id, NumbersDecoder::fetchSteps);
    reading.lengths = new int[(int) Arrays.stream(steps).filter(step -> step != Step.SKIP_DOUBLE).count()];
  }

  private static Step[] fetchSteps(int id) {
    try (var body = URI.create(Settings.SOURCE_REGISTRY + "/schemas/ids/" + id).toURL().openStream()) {
      Schema schema = new Schema.Parser().parse(new ObjectMapper().readTree(body).get("schema").asText());
      return schema.getFields().stream().map(NumbersDecoder::stepOf).toArray(Step[]::new);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static Step stepOf(Schema.Field field) {
    Schema type = field.schema();
    if (type.getType() == Schema.Type.DOUBLE) return field.name().equals("time") ? Step.SKIP_DOUBLE : Step.DOUBLE;
    if (type.getType() == Schema.Type.ARRAY && type.getElementType().getType() == Schema.Type.FLOAT) {
      return Step.FLOAT_ARRAY;
    }
    throw new IllegalArgumentException("The benchmark has no field like " + field);
  }
}
