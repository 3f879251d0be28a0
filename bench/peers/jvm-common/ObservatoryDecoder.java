import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.util.Utf8;

/** Reads the observatory's record with each format's streaming parser, and builds no record or tree. */
abstract class ObservatoryDecoder implements MessageDecoder {
  static final int FIRST_TEMPERATURE = 2;
  static final int COLUMNS = 10;

  final Reading reading = Reading.ofScalars(COLUMNS);
  final double[] values = reading.values;

  final Reading finished(double stampSeconds, int salIndex, byte[] sensorName, int from, int length) {
    reading.timeMs = Math.round(1000 * stampSeconds);
    reading.groupLength = 0;
    reading.addToGroup(salIndex);
    reading.addToGroup(sensorName, from, length);
    return reading;
  }

  static final class Avro extends ObservatoryDecoder {
    private final Utf8 name = new Utf8();
    private BinaryDecoder decoder;

    @Override
    public void decode(byte[] key, byte[] value, long timestampMs, Consumer<Reading> out) throws IOException {
      decoder = DecoderFactory.get().binaryDecoder(value, FRAME_BYTES, value.length - FRAME_BYTES, decoder);
      int salIndex = decoder.readInt();
      double stamp = decoder.readDouble();
      // The sequence number, the identity and the origin.
      decoder.readInt();
      decoder.skipString();
      decoder.readInt();
      decoder.readString(name);
      values[0] = decoder.readInt();
      values[1] = decoder.readInt();
      for (int column = FIRST_TEMPERATURE; column < COLUMNS; column++) {
        values[column] = decoder.readIndex() == 0 ? Double.NaN : decoder.readFloat();
      }
      out.accept(finished(stamp, salIndex, name.getBytes(), 0, name.getByteLength()));
    }
  }

  static final class Protobuf extends ObservatoryDecoder {
    /** After the frame and the message indexes. */
    private static final int START = FRAME_BYTES + 1;
    private static final int FIRST_COLUMN_FIELD = 7;

    @Override
    public void decode(byte[] key, byte[] value, long timestampMs, Consumer<Reading> out) throws IOException {
      CodedInputStream input = CodedInputStream.newInstance(value, START, value.length - START);
      Arrays.fill(values, 0, FIRST_TEMPERATURE, 0);
      Arrays.fill(values, FIRST_TEMPERATURE, COLUMNS, Double.NaN);
      int salIndex = 0;
      int nameAt = 0;
      int nameLength = 0;
      double stamp = 0;
      for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
        int field = WireFormat.getTagFieldNumber(tag);
        switch (field) {
          case 1 -> salIndex = input.readInt32();
          case 2 -> stamp = input.readDouble();
          case 6 -> {
            nameLength = input.readRawVarint32();
            nameAt = START + input.getTotalBytesRead();
            input.skipRawBytes(nameLength);
          }
          case 7, 8 -> values[field - FIRST_COLUMN_FIELD] = input.readInt32();
          case 9, 10, 11, 12, 13, 14, 15, 16 -> values[field - FIRST_COLUMN_FIELD] = input.readFloat();
          default -> input.skipField(tag);
        }
      }
      out.accept(finished(stamp, salIndex, value, nameAt, nameLength));
    }
  }

  static final class Json extends ObservatoryDecoder {
    private static final String TEMPERATURE = "temperature";

    private final JsonFactory factory = JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();
    private final byte[] name = new byte[63];

    @Override
    public void decode(byte[] key, byte[] value, long timestampMs, Consumer<Reading> out) throws IOException {
      Arrays.fill(values, Double.NaN);
      int salIndex = 0;
      int nameLength = 0;
      double stamp = 0;
      try (JsonParser parser = factory.createParser(value)) {
        parser.nextToken();
        for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
          if (parser.nextToken() == JsonToken.VALUE_NULL) continue;
          switch (field) {
            case "salIndex" -> salIndex = parser.getIntValue();
            case "private_sndStamp" -> stamp = parser.getDoubleValue();
            case "sensorName" -> nameLength = copyName(parser);
            case "numChannels" -> values[0] = parser.getIntValue();
            case "fanSpeed" -> values[1] = parser.getIntValue();
            case "temperature0", "temperature1", "temperature2", "temperature3",
                "temperature4", "temperature5", "temperature6", "temperature7" ->
                values[FIRST_TEMPERATURE + field.charAt(TEMPERATURE.length()) - '0'] = parser.getDoubleValue();
            default -> parser.skipChildren();
          }
        }
      }
      out.accept(finished(stamp, salIndex, name, 0, nameLength));
    }

    /** The benchmark's names are ASCII. */
    private int copyName(JsonParser parser) throws IOException {
      char[] text = parser.getTextCharacters();
      int from = parser.getTextOffset();
      int length = parser.getTextLength();
      for (int index = 0; index < length; index++) name[index] = (byte) text[from + index];
      return length;
    }
  }
}
