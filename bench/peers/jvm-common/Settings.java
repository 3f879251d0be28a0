import java.util.List;

/** What the harness passes in the environment. */
final class Settings {
  static final String BROKER = System.getenv("BROKER");
  static final String SOURCE_REGISTRY = System.getenv("SOURCE_REGISTRY");
  static final String PAYLOAD = System.getenv("PAYLOAD");
  static final boolean IS_COMPRESSED = !System.getenv("COMPRESSION").equals("none");
  static final String APPLICATION_ID = System.getenv("APPLICATION_ID");
  static final List<String> TOPICS = List.of(System.getenv("TOPICS").split(","));
  static final String OUTPUT_SUFFIX = System.getenv("OUTPUT_SUFFIX");
  static final int OUTPUT_SCHEMA_ID = Integer.parseInt(System.getenv("OUTPUT_SCHEMA_ID"));
  static final List<String> OPERATIONS = List.of(System.getenv("OPERATIONS").split(","));
  static final long WINDOW_MS = Long.parseLong(System.getenv("WINDOW_MS"));
  static final long GRACE_MS = Long.parseLong(System.getenv("GRACE_MS"));
  static final long COMMIT_MS = Long.parseLong(System.getenv("COMMIT_MS"));
  static final int THREADS = Integer.parseInt(System.getenv("THREADS"));
  static final boolean NEEDS_SAMPLES = OPERATIONS.stream().anyMatch(List.of("q1", "median", "q3")::contains);
  static final boolean IS_OF_COUNTERS = OPERATIONS.contains("increase");

  private Settings() {}
}
