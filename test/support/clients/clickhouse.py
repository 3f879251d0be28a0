"""Runs ClickHouse's engine in this process. Each line of input is a statement as JSON, and gets one line in answer."""

import json
import sys

from chdb import session

with session.Session(sys.argv[1]) as clickhouse:
    for line in sys.stdin:
        try:
            text = clickhouse.query(json.loads(line), "JSONEachRow").bytes().decode()
            answer = {"rows": [json.loads(row) for row in text.splitlines()]}
        except RuntimeError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)
