import java.util.List;

/**
 * The running numbers of counters in a WindowState: the times of the first and last sample, then four for each column.
 * A series' samples must come in the order of time.
 */
final class Counters {
  static final List<String> NAMES = List.of("increase", "rate", "resets");
  static final int TIMES = 2;
  private static final int FIRST_MS = 0;
  private static final int LAST_MS = 1;
  private static final int FIRST = 0;
  private static final int LAST = 1;
  private static final int INCREASE = 2;
  private static final int RESETS = 3;

  private Counters() {}

  static void add(byte[] state, int start, int count, Reading reading) {
    if (count == 0) WindowState.set(state, start, FIRST_MS, reading.timeMs);
    WindowState.set(state, start, LAST_MS, reading.timeMs);
    for (int column = 0; column < reading.valueCount; column++) {
      int at = TIMES + WindowState.RUNNING_NUMBERS * column;
      double value = reading.values[column];
      double before = count == 0 ? value : WindowState.get(state, start, at + LAST);
      if (count == 0) WindowState.set(state, start, at + FIRST, value);
      if (value < before) WindowState.set(state, start, at + RESETS, WindowState.get(state, start, at + RESETS) + 1);
      WindowState.set(state, start, at + INCREASE, WindowState.get(state, start, at + INCREASE) + stepOf(before, value));
      WindowState.set(state, start, at + LAST, value);
    }
  }

  /** Writes them in the order of NAMES. `previous` is the series' window before, or null. */
  static void compute(byte[] state, byte[] previous, int column, double[] results, int resultAt) {
    int start = WindowState.doublesStart(WindowState.fields(state));
    int at = TIMES + WindowState.RUNNING_NUMBERS * column;
    double first = WindowState.get(state, start, at + FIRST);
    double before = previous == null ? first : WindowState.get(previous, start, at + LAST);
    double fromMs = previous == null ? WindowState.get(state, start, FIRST_MS) : WindowState.get(previous, start, LAST_MS);
    double increase = WindowState.get(state, start, at + INCREASE) + stepOf(before, first);
    results[resultAt] = increase;
    results[resultAt + 1] = 1000 * increase / (WindowState.get(state, start, LAST_MS) - fromMs);
    results[resultAt + 2] = WindowState.get(state, start, at + RESETS) + (first < before ? 1 : 0);
  }

  private static double stepOf(double before, double value) {
    return value < before ? value : value - before;
  }
}
