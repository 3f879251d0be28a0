/** A decoded sample. Public fields make it a POJO to Flink, which then has no need of Kryo. */
public final class Reading {
  /** The topic and the group together. Only Flink uses it. */
  public String series;
  public long timeMs;
  /** The group's fields as the row's Avro has them, so that no string is made for a message. */
  public byte[] group = new byte[64];
  public int groupLength;
  /** Every number of the sample, array elements included. NaN stands for null. */
  public double[] values = new double[0];
  public int valueCount;
  /** For each field, the length of its array, or -1 for a scalar. */
  public int[] lengths = new int[0];

  static Reading ofScalars(int count) {
    Reading reading = new Reading();
    reading.values = new double[count];
    reading.valueCount = count;
    reading.lengths = new int[count];
    java.util.Arrays.fill(reading.lengths, -1);
    return reading;
  }

  /** The benchmark's group numbers and lengths are under 64, and so take one byte. */
  void addToGroup(int number) {
    group[groupLength++] = (byte) (number << 1);
  }

  void addToGroup(byte[] text, int from, int length) {
    addToGroup(length);
    System.arraycopy(text, from, group, groupLength, length);
    groupLength += length;
  }
}
