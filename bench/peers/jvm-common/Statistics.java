import java.util.Arrays;
import java.util.List;

/** The seven statistics of one column of a window. Quartiles are found by selection, without a full sort. */
final class Statistics {
  static final List<String> NAMES = List.of("min", "q1", "mean", "median", "stdev", "q3", "max");
  private static final int MIN = 0;
  private static final int Q1 = 1;
  private static final int MEAN = 2;
  private static final int MEDIAN = 3;
  private static final int STDEV = 4;
  private static final int Q3 = 5;
  private static final int MAX = 6;

  private double[] samples = new double[0];

  /** Writes them in the order of NAMES, from `results[at]` on. */
  void compute(byte[] state, int column, double[] results, int at) {
    int count = WindowState.count(state);
    int start = WindowState.doublesStart(WindowState.fields(state));
    double squares;
    if (Settings.NEEDS_SAMPLES) {
      count = gather(state, start, column);
      squares = fromSamples(count, results, at);
    } else {
      int running = WindowState.RUNNING_NUMBERS * column;
      results[at + MIN] = WindowState.get(state, start, running + WindowState.MIN);
      results[at + MAX] = WindowState.get(state, start, running + WindowState.MAX);
      results[at + MEAN] = WindowState.get(state, start, running + WindowState.MEAN);
      squares = WindowState.get(state, start, running + WindowState.SQUARES);
    }
    results[at + STDEV] = Math.sqrt(squares / (count - 1));
    if (count == 1) Arrays.fill(results, at, at + NAMES.size(), results[at + MIN]);
  }

  /** Copies a column's values, without the nulls, and gives their number. */
  private int gather(byte[] state, int start, int column) {
    int count = WindowState.count(state);
    int columns = WindowState.columns(state);
    if (samples.length < count) samples = new double[2 * count];
    int valid = 0;
    for (int index = 0; index < count; index++) {
      double value = samples[valid] = WindowState.get(state, start, index * columns + column);
      if (value == value) valid++;
    }
    return valid;
  }

  /** Gives the sum of squared deviations. */
  private double fromSamples(int count, double[] results, int at) {
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    double sum = 0;
    for (int index = 0; index < count; index++) {
      double value = samples[index];
      if (value < min) min = value;
      if (value > max) max = value;
      sum += value;
    }
    double mean = sum / count;
    double squares = 0;
    for (int index = 0; index < count; index++) squares += (samples[index] - mean) * (samples[index] - mean);
    results[at + MIN] = min;
    results[at + MAX] = max;
    results[at + MEAN] = mean;
    if (min == max) {
      results[at + Q1] = results[at + MEDIAN] = results[at + Q3] = min;
    } else if (count > 1) {
      results[at + MEDIAN] = quartile(2, count, 0, count);
      // Selecting the median has split the samples, so each other quartile lies in one half.
      int split = count < 8 ? 0 : (count + 1) / 2;
      results[at + Q1] = quartile(1, count, 0, split == 0 ? count : split);
      results[at + Q3] = quartile(3, count, split, count);
    }
    return squares;
  }

  /** As Python's `statistics.quantiles` defines it. Both of its neighbours must rank from `from` up to `to`. */
  private double quartile(int quarter, int count, int from, int to) {
    int above = Math.min(Math.max(quarter * (count + 1) / 4, 1), count - 1);
    select(above - 1, from, to - 1);
    double next = samples[above];
    for (int index = above + 1; index < to; index++) if (samples[index] < next) next = samples[index];
    return samples[above - 1] + (quarter * (count + 1) / 4.0 - above) * (next - samples[above - 1]);
  }

  /** Quickselect with a partition loop that has no branch to mispredict. */
  private void select(int rank, int low, int high) {
    double[] values = samples;
    while (low < high) {
      double pivot = values[rank];
      values[rank] = values[high];
      int smaller = low;
      for (int index = low; index < high; index++) {
        double value = values[index];
        values[index] = values[smaller];
        values[smaller] = value;
        smaller += (int) (Double.doubleToRawLongBits(value - pivot) >>> 63);
      }
      values[high] = values[smaller];
      values[smaller] = pivot;
      if (smaller == rank) return;
      if (smaller > rank) high = smaller - 1;
      // A pivot that is the least value takes its equals with it. One at a time, they would take quadratic time.
      else low = smaller == low ? moveEqualsDown(pivot, low + 1, high) : smaller + 1;
      if (low > rank) return;
    }
  }

  /** Gives the position of the first greater value. */
  private int moveEqualsDown(double least, int low, int high) {
    double[] values = samples;
    for (int index = low; index <= high; index++) {
      double value = values[index];
      values[index] = values[low];
      values[low] = value;
      low += 1 - (int) (Double.doubleToRawLongBits(least - value) >>> 63);
    }
    return low;
  }
}
