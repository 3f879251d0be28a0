"""Writes messages with Confluent's serializers. The job comes as JSON on standard input."""

import importlib
import json
import sys
import tempfile
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.serialization import MessageField, SerializationContext

job = json.load(sys.stdin)
registry = SchemaRegistryClient({"url": job["registry"]})


def id_in_header(payload, context, schema_id):
    """The library's own function puts only a GUID there."""
    context.headers[f"__{context.field.value}_schema_id"] = schema_id.id_to_bytes()
    return payload


FRAMINGS = {"prefix": prefix_schema_id_serializer, "header id": id_in_header, "header GUID": header_schema_id_serializer}
config = {"schema.id.serializer": FRAMINGS[job["framing"]]}


def text_serializers(serializer_of):
    """For Avro and JSON Schema, whose references the caller registers."""
    references = []
    for name, schema in job["references"].items():
        subject = f"{job['topic']}-{name}"
        registry.register_schema(subject, Schema(json.dumps(schema), job["type"]))
        references.append(SchemaReference(name, subject, 1))
    key = Schema(json.dumps(job["key"]), job["type"])
    return serializer_of(key), serializer_of(Schema(json.dumps(job["value"]), job["type"], references))


def protobuf_serializers():
    from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
    from google.protobuf import json_format, symbol_database
    from grpc_tools import protoc

    with tempfile.TemporaryDirectory() as folder:
        for name, text in job["references"].items():
            Path(folder, name).write_text(text)
        known_types = Path(protoc.__file__).parent / "_proto"
        if protoc.main(["protoc", f"-I{folder}", f"-I{known_types}", f"--python_out={folder}", *job["references"]]):
            sys.exit("protoc failed")
        sys.path.append(folder)
        for name in job["references"]:
            importlib.import_module(name.replace(".proto", "_pb2"))

    def serializer_of(name):
        kind = symbol_database.Default().GetSymbol(name)
        serialize = ProtobufSerializer(kind, registry, config)
        return lambda value, context: serialize(json_format.ParseDict(value, kind()), context)

    return serializer_of(job["key"]), serializer_of(job["value"])


if job["type"] == "AVRO":
    from confluent_kafka.schema_registry.avro import AvroSerializer

    key_of, value_of = text_serializers(lambda schema: AvroSerializer(registry, schema, conf=config))
elif job["type"] == "JSON":
    from confluent_kafka.schema_registry.json_schema import JSONSerializer

    key_of, value_of = text_serializers(lambda schema: JSONSerializer(schema, registry, conf=config))
else:
    key_of, value_of = protobuf_serializers()

producer = Producer({"bootstrap.servers": job["bootstrap"]})
failures = []
for message in job["messages"]:
    headers = {}
    key = key_of(message["key"], SerializationContext(job["topic"], MessageField.KEY, headers))
    value = value_of(message["value"], SerializationContext(job["topic"], MessageField.VALUE, headers))
    producer.produce(job["topic"], value, key, headers=headers, on_delivery=lambda error, _: error and failures.append(error))
if producer.flush(60) or failures:
    sys.exit(f"Not delivered: {failures}")
