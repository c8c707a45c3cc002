"""confluent-kafka's registry client and serializers, with the commands of the registry drivers."""

import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory, timestamp_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

ITEM = {"name": "item", "type": "string"}
JSON_ORDER = {"title": "Order", "type": "object", "properties": {"item": {"type": "string"}}}


def avro_order(*more_fields):
    return json.dumps({"type": "record", "name": "Order", "fields": [ITEM, *more_fields]})


def protobuf_order():
    """What protoc would generate from a file that imports one of its own and one of Google's."""
    money = FileDescriptorProto(name="shop/money.proto", syntax="proto3")
    money.message_type.add(name="Money").field.add(name="cents", number=1, type=Field.TYPE_INT64)
    imports = [money.name, timestamp_pb2.DESCRIPTOR.name]
    order = FileDescriptorProto(name="shop/order.proto", syntax="proto3", dependency=imports)
    fields = order.message_type.add(name="Order").field
    fields.add(name="item", number=1, type=Field.TYPE_STRING)
    fields.add(name="price", number=2, type=Field.TYPE_MESSAGE, type_name=".Money")
    fields.add(name="at", number=3, type=Field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for file in (money, order):
        for field in file.message_type[0].field:
            field.label = Field.LABEL_OPTIONAL
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))


Order = protobuf_order()


def connect(urls):
    return SchemaRegistryClient({"url": ",".join(urls), "retries.wait.ms": 10})


def context(topic, format, headers=None):
    return SerializationContext(f"{topic}-{format}", MessageField.VALUE, headers)


def serializers(client, settings=None):
    """For each format, a function from an item and a context to bytes."""
    avro = AvroSerializer(client, avro_order(), conf=settings)
    json_schema = JSONSerializer(json.dumps(JSON_ORDER), client, conf=settings)
    protobuf = ProtobufSerializer(Order, client, settings)
    return {
        "avro": lambda item, where: avro({"item": item}, where),
        "json": lambda item, where: json_schema({"item": item}, where),
        "protobuf": lambda item, where: protobuf(Order(item=item, price={"cents": 5}), where),
    }


def deserializers(client):
    """For each format, a function from bytes and a context to the item."""
    avro = AvroDeserializer(client)
    json_schema = JSONDeserializer(None, schema_registry_client=client)
    protobuf = ProtobufDeserializer(Order, schema_registry_client=client)
    return {
        "avro": lambda data, where: avro(data, where)["item"],
        "json": lambda data, where: json_schema(data, where)["item"],
        "protobuf": lambda data, where: protobuf(data, where).item,
    }


def write(urls, topic, item):
    each = serializers(connect(urls)).items()
    return {format: serialize(item, context(topic, format)).hex() for format, serialize in each}


def read(urls, topic, records):
    each = deserializers(connect(urls))
    return {
        format: each[format](bytes.fromhex(record), context(topic, format))
        for format, record in records.items()
    }


def evolve(urls, topic):
    client, subject = connect(urls), f"{topic}-avro-value"
    required = Schema(avro_order({"name": "count", "type": "int"}))
    optional = Schema(avro_order({"name": "count", "type": "int", "default": 1}))
    assert not client.test_compatibility(subject, required)
    with pytest.raises(SchemaRegistryError, match="count") as refusal:
        client.register_schema(subject, required)
    assert refusal.value.http_status_code == 409

    schema_id = client.register_schema(subject, optional)
    client.clear_caches()
    assert client.lookup_schema(subject, optional).schema_id == schema_id
    assert client.get_latest_version(subject).version == 2
    assert subject in client.get_subjects_by_schema_id(schema_id)

    client.set_compatibility(subject, "FULL")
    assert client.get_compatibility(subject) == "FULL"
    assert client.delete_version(subject, 2) == 2
    assert client.get_versions(subject) == [1]
    assert client.delete_subject(subject) == [1]
    return client.delete_subject(subject, permanent=True)
