import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** Each line of input is the writer's schema, the reader's and a framed row, in Base64. Prints the rows as JSON. */
class ReadRows {
  static Schema schemaOf(String base64) {
    return new Schema.Parser().parse(new String(Base64.getDecoder().decode(base64), StandardCharsets.UTF_8));
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    PrintStream output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = input.readLine()) != null; ) {
      String[] parts = line.split(" ");
      byte[] framed = Base64.getDecoder().decode(parts[2]);
      BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(framed, 5, framed.length - 5, null);
      output.println(new GenericDatumReader<GenericRecord>(schemaOf(parts[0]), schemaOf(parts[1])).read(null, decoder));
      if (!decoder.isEnd()) throw new IllegalStateException("A row is longer than its schema says.");
    }
  }
}
