// Drives Confluent's JavaScript registry client. See ../README.md.
"use strict";

const assert = require("node:assert/strict");
const { create, createFileRegistry, createMutableRegistry } = require("@bufbuild/protobuf");
const { FileDescriptorProtoSchema, FieldDescriptorProto_Type } = require("@bufbuild/protobuf/wkt");
const registry = require("@confluentinc/schemaregistry");

const [command, text] = process.argv.slice(2);
const options = JSON.parse(text);
const client = new registry.SchemaRegistryClient({ baseURLs: options.urls, retriesWaitMs: 10 });
const VALUE = registry.SerdeType.VALUE;

const avro = (...fields) => ({ schema: JSON.stringify({ type: "record", name: "Order", fields }) });
const ITEM = { name: "item", type: "string" };
const JSON_ORDER = { type: "object", properties: { item: { type: "string" } } };

function protobufOrder() {
  const item = { name: "item", jsonName: "item", number: 1, type: FieldDescriptorProto_Type.STRING };
  const file = create(FileDescriptorProtoSchema, {
    name: "order.proto",
    syntax: "proto3",
    messageType: [{ name: "Order", field: [{ ...item, label: 1 }] }],
  });
  return createFileRegistry(file, () => undefined).getMessage("Order");
}

async function write({ topic, item }) {
  const json = { schemaType: "JSON", schema: JSON.stringify(JSON_ORDER) };
  await client.register(`${topic}-avro-value`, avro(ITEM));
  await client.register(`${topic}-json-value`, json);
  const latest = { useLatestVersion: true };
  const Order = protobufOrder();
  const automatic = { autoRegisterSchemas: true, registry: createMutableRegistry(Order) };
  const serializers = {
    avro: [new registry.AvroSerializer(client, VALUE, latest), { item }],
    json: [new registry.JsonSerializer(client, VALUE, latest), { item }],
    protobuf: [new registry.ProtobufSerializer(client, VALUE, automatic), create(Order, { item })],
  };
  const written = {};
  for (const [format, [serializer, order]] of Object.entries(serializers)) {
    written[format] = (await serializer.serialize(`${topic}-${format}`, order)).toString("hex");
  }
  return written;
}

async function read({ topic, records }) {
  const deserializers = {
    avro: registry.AvroDeserializer,
    json: registry.JsonDeserializer,
    protobuf: registry.ProtobufDeserializer,
  };
  const items = {};
  for (const [format, hex] of Object.entries(records)) {
    const deserializer = new deserializers[format](client, VALUE, {});
    items[format] = (await deserializer.deserialize(`${topic}-${format}`, Buffer.from(hex, "hex"))).item;
  }
  return items;
}

async function evolve({ topic }) {
  const subject = `${topic}-avro-value`;
  const required = avro(ITEM, { name: "count", type: "int" });
  const optional = avro(ITEM, { name: "count", type: "int", default: 1 });
  await assert.rejects(client.register(subject, required), { status: 409, message: /count/ });

  const id = await client.register(subject, optional);
  client.clearCaches();
  assert.equal(await client.getId(subject, optional), id);
  assert.equal(await client.getVersion(subject, optional), 2);
  const latest = await client.getLatestSchemaMetadata(subject);
  assert.equal((await client.getByGuid(latest.guid)).schema, latest.schema);
  assert.ok((await client.getAllSubjects()).includes(subject));

  await client.updateConfig(subject, { compatibility: "FULL" });
  assert.equal((await client.getConfig(subject)).compatibilityLevel, "FULL");
  assert.equal(await client.deleteSubjectVersion(subject, 2), 2);
  assert.deepEqual(await client.getAllVersions(subject), [1]);
  assert.deepEqual(await client.deleteSubject(subject), [1]);
  return await client.deleteSubject(subject, true);
}

({ write, read, evolve })[command](options).then((result) => console.log(JSON.stringify(result)));
