import java.io.IOException;
import java.util.function.Consumer;

/** Gives each sample of a message to `out`, in one reused Reading. */
interface MessageDecoder {
  int FRAME_BYTES = 5;

  void decode(byte[] key, byte[] value, long timestampMs, Consumer<Reading> out) throws IOException;

  static MessageDecoder create() {
    return switch (Settings.PAYLOAD) {
      case "observatory" -> new ObservatoryDecoder.Avro();
      case "json" -> new ObservatoryDecoder.Json();
      case "protobuf" -> new ObservatoryDecoder.Protobuf();
      case "exploded", "unexploded" -> new GatewayDecoder();
      default -> new NumbersDecoder();
    };
  }
}
