import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * An open window as a byte array that is updated in place, so that a state store never has to serialize it. The ints
 * at its head are the message count, the column count, the field count and each field's length. Then come the doubles:
 * every message's values if a quantile needs them, and otherwise four running numbers for each column.
 */
final class WindowState {
  static final int MIN = 0;
  static final int MAX = 1;
  static final int MEAN = 2;
  static final int SQUARES = 3;
  static final int RUNNING_NUMBERS = 4;

  private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.nativeOrder());
  private static final VarHandle DOUBLES = MethodHandles.byteArrayViewVarHandle(double[].class, ByteOrder.nativeOrder());
  private static final int FIRST_CAPACITY = 16;

  private WindowState() {}

  static int count(byte[] state) {
    return (int) INTS.get(state, 0);
  }

  static int columns(byte[] state) {
    return (int) INTS.get(state, 4);
  }

  static int fields(byte[] state) {
    return (int) INTS.get(state, 8);
  }

  static int lengthOf(byte[] state, int field) {
    return (int) INTS.get(state, 12 + 4 * field);
  }

  static int doublesStart(int fields) {
    return (12 + 4 * fields + 7) & ~7;
  }

  static double get(byte[] state, int start, int index) {
    return (double) DOUBLES.get(state, start + 8 * index);
  }

  static void set(byte[] state, int start, int index, double value) {
    DOUBLES.set(state, start + 8 * index, value);
  }

  /** Takes null or an empty array for a new window. Gives the same array, unless it had to grow. */
  static byte[] add(byte[] state, Reading reading) {
    if (state == null || state.length == 0) state = create(reading);
    int count = count(state);
    int columns = reading.valueCount;
    if (columns != columns(state)) throw new IllegalArgumentException("An array changed its length inside a window");
    int start = doublesStart(reading.lengths.length);
    if (Settings.NEEDS_SAMPLES) {
      if (start + 8 * columns * (count + 1) > state.length) state = Arrays.copyOf(state, start + 16 * columns * count);
      for (int column = 0; column < columns; column++) set(state, start, count * columns + column, reading.values[column]);
    } else if (Settings.IS_OF_COUNTERS) {
      Counters.add(state, start, count, reading);
    } else {
      addToRunningNumbers(state, start, count, reading);
    }
    INTS.set(state, 0, count + 1);
    return state;
  }

  /** Welford's method, with one division for the whole message. */
  private static void addToRunningNumbers(byte[] state, int start, int count, Reading reading) {
    double weight = 1.0 / (count + 1);
    for (int column = 0; column < reading.valueCount; column++) {
      double value = reading.values[column];
      int at = RUNNING_NUMBERS * column;
      if (count == 0 || value < get(state, start, at + MIN)) set(state, start, at + MIN, value);
      if (count == 0 || value > get(state, start, at + MAX)) set(state, start, at + MAX, value);
      double before = get(state, start, at + MEAN);
      double after = before + (value - before) * weight;
      set(state, start, at + MEAN, after);
      set(state, start, at + SQUARES, get(state, start, at + SQUARES) + (value - before) * (value - after));
    }
  }

  private static byte[] create(Reading reading) {
    int fields = reading.lengths.length;
    int perColumn = Settings.NEEDS_SAMPLES ? FIRST_CAPACITY : RUNNING_NUMBERS;
    byte[] state = new byte[doublesStart(fields) + 8 * (reading.valueCount * perColumn + Counters.TIMES)];
    INTS.set(state, 4, reading.valueCount);
    INTS.set(state, 8, fields);
    for (int field = 0; field < fields; field++) INTS.set(state, 12 + 4 * field, reading.lengths[field]);
    return state;
  }
}
