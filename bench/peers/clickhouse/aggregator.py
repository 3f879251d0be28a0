"""The aggregation in ClickHouse, whose engine runs in this process and listens on no port.

A Kafka table feeds an AggregatingMergeTree through a materialized view. ClickHouse has no event that closes a window,
so a loop copies finished windows to the output topics. A crash could count a block of messages twice.
"""

import os
import time

from chdb import session

TOPICS = os.environ["TOPICS"].split(",")
FIELDS = os.environ["FIELDS"].split(",")
OPERATIONS = os.environ["OPERATIONS"].split(",")
PAYLOAD = os.environ["PAYLOAD"]
PARTITIONS = int(os.environ["PARTITIONS"])
WINDOW_MS = int(os.environ["WINDOW_MS"])
GRACE_MS = int(os.environ["GRACE_MS"])
COMMIT_MS = int(os.environ["COMMIT_MS"])
# Rows must follow soon after the block that they come from, or its CPU time would be put down to other rows.
LOOK_EVERY_SECONDS = 0.2
KAFKA = f"ENGINE = Kafka SETTINGS kafka_broker_list = '{os.environ['BROKER']}', kafka_group_name = '{os.environ['APPLICATION_ID']}'"

if PAYLOAD in ("observatory", "json"):
    TEMPERATURE = "Nullable(Float64)" if PAYLOAD == "json" else "Nullable(Float32)"
    COLUMNS = ["salIndex Int32", "private_sndStamp Float64", "sensorName String"] + [
        f"{field} {TEMPERATURE if field.startswith('temperature') else 'Int32'}" for field in FIELDS
    ]
    TIME_MS = "toInt64(round(private_sndStamp * 1000))"
    GROUPS = {"salIndex": ("salIndex", "Int32"), "sensorName": ("sensorName", "String")}
else:
    COLUMNS = [f"{field} Float64" for field in FIELDS]
    TIME_MS = "toUnixTimestamp64Milli(assumeNotNull(_timestamp_ms))"
    GROUPS = {"key": ("_key", "String")} if int(os.environ["GROUPS"]) > 1 else {}

QUARTILES = {"q1": 1, "median": 2, "q3": 3}
FUNCTIONS = {"min": "min", "max": "max", "mean": "avg", "stdev": "stddevSampStable"}
if "median" in OPERATIONS:
    FUNCTIONS["quartiles"] = "quantilesExactExclusive"

clickhouse = session.Session("clickhouse")


def query(statement):
    return clickhouse.query(statement, "TSV").bytes().decode()


def create_kafka_table(name, columns, settings):
    try:
        query(f"CREATE TABLE {name} ({', '.join(columns)}) {KAFKA}, {settings}")
    except RuntimeError as error:
        # The embedded engine says this of every Kafka table, which works all the same.
        if "Shutdown was called" not in str(error):
            raise


def call(name, combinator, argument):
    return f"{FUNCTIONS[name]}{combinator}{'(0.25, 0.5, 0.75)' if name == 'quartiles' else ''}({argument})"


def statistic(operation, field):
    if operation in QUARTILES:
        return f"{call('quartiles', 'Merge', f'quartiles_{field}')}[{QUARTILES[operation]}]"
    return call(operation, "Merge", f"{operation}_{field}")


def create_tables():
    source_format = "JSONEachRow" if PAYLOAD == "json" else "AvroConfluent"
    create_kafka_table(
        "source",
        COLUMNS,
        f"kafka_topic_list = '{','.join(TOPICS)}', kafka_format = '{source_format}', "
        f"kafka_flush_interval_ms = {COMMIT_MS}, format_avro_schema_registry_url = '{os.environ['SOURCE_REGISTRY']}'",
    )
    columns = ["_key String", "time Float64", "window_size Float64", "count UInt32"]
    columns += [f"{name} {kind}" for name, (_, kind) in GROUPS.items()]
    columns += [f"{operation}_{field} Float64" for field in FIELDS for operation in OPERATIONS]
    for index, topic in enumerate(TOPICS):
        settings = f"kafka_topic_list = '{topic}{os.environ['OUTPUT_SUFFIX']}', kafka_format = 'JSONEachRow'"
        create_kafka_table(f"output{index}", columns, settings)
    keys = ", ".join(["topic", "start", "part", *GROUPS])
    selected = [
        "_topic AS topic",
        f"intDiv({TIME_MS}, {WINDOW_MS}) * {WINDOW_MS} AS start",
        "_partition AS part",
        *(name if source == name else f"{source} AS {name}" for name, (source, _) in GROUPS.items()),
        "countState() AS messages",
        *(f"{call(name, 'State', f'toFloat64({field})')} AS {name}_{field}" for field in FIELDS for name in FUNCTIONS),
    ]
    query(
        f"CREATE MATERIALIZED VIEW windows ENGINE = AggregatingMergeTree ORDER BY ({keys}) "
        f"AS SELECT {', '.join(selected)} FROM source GROUP BY {keys}"
    )


def write_rows(index, from_ms, to_ms):
    key = f"concat({', '.join(GROUPS)}, '')" if GROUPS else "''"
    statistics = [statistic(operation, field) for field in FIELDS for operation in OPERATIONS]
    head = [key, f"(start + {WINDOW_MS / 2}) / 1000", str(WINDOW_MS / 1000), "countMerge(messages)", *GROUPS]
    query(
        f"INSERT INTO output{index} SELECT {', '.join(head + statistics)} FROM windows "
        f"WHERE topic = '{TOPICS[index]}' AND start >= {from_ms} AND start < {to_ms} "
        f"GROUP BY {', '.join(['start', *GROUPS])} ORDER BY start"
    )


def main():
    query("CREATE DATABASE bench")
    query("USE bench")
    query(f"SET max_threads = {os.environ['THREADS']}")
    create_tables()
    written_to_ms = [0] * len(TOPICS)
    while True:
        started = time.monotonic()
        newest = "SELECT topic, max(start) AS newest FROM windows GROUP BY topic, part"
        for line in query(f"SELECT topic, min(newest) FROM ({newest}) GROUP BY topic HAVING count() = {PARTITIONS}").splitlines():
            topic, start = line.split("\t")
            index = TOPICS.index(topic)
            to_ms = (int(start) - GRACE_MS) // WINDOW_MS * WINDOW_MS
            if to_ms > written_to_ms[index]:
                write_rows(index, written_to_ms[index], to_ms)
                written_to_ms[index] = to_ms
        time.sleep(max(0, started + LOOK_EVERY_SECONDS - time.monotonic()))


main()
