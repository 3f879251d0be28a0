import java.io.IOException;
import java.util.function.Consumer;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.util.Utf8;

/** Reads a gateway's message, which has a list of named readings or just one. */
final class GatewayDecoder implements MessageDecoder {
  private static final boolean IS_LIST = Settings.PAYLOAD.equals("exploded");

  private final Reading reading = Reading.ofScalars(1);
  private final Utf8 name = new Utf8();
  private BinaryDecoder decoder;

  @Override
  public void decode(byte[] key, byte[] value, long timestampMs, Consumer<Reading> out) throws IOException {
    decoder = DecoderFactory.get().binaryDecoder(value, FRAME_BYTES, value.length - FRAME_BYTES, decoder);
    decoder.skipFixed(Double.BYTES);
    decoder.skipString();
    reading.timeMs = timestampMs;
    if (!IS_LIST) {
      out.accept(next());
      return;
    }
    for (long block = decoder.readArrayStart(); block != 0; block = decoder.arrayNext()) {
      for (int item = (int) block; item > 0; item--) out.accept(next());
    }
  }

  private Reading next() throws IOException {
    decoder.readString(name);
    reading.groupLength = 0;
    reading.addToGroup(name.getBytes(), 0, name.getByteLength());
    reading.values[0] = decoder.readDouble();
    return reading;
  }
}
