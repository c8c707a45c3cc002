// Drives kafkajs. The interface is in ../README.md.

const { randomUUID } = require("node:crypto");
const { text } = require("node:stream/consumers");
const { CompressionCodecs, CompressionTypes, Kafka, Partitioners, logLevel } = require("kafkajs");

CompressionCodecs[CompressionTypes.Snappy] = require("kafkajs-snappy");
const CODECS = {
  none: CompressionTypes.None,
  gzip: CompressionTypes.GZIP,
  snappy: CompressionTypes.Snappy,
};

const options = JSON.parse(process.argv[3]);
const { topic } = options;
const kafka = new Kafka({
  brokers: options.bootstrap.split(","),
  logLevel: logLevel.WARN,
  logCreator: () => (entry) => console.error(JSON.stringify(entry.log)),
});

function create() {
  const topics = [{ topic, numPartitions: options.partitions }];
  return connected(kafka.admin(), (admin) => admin.createTopics({ topics }));
}

function describe() {
  return connected(kafka.admin(), async (admin) => {
    const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
    report("described", { partitions: topics[0].partitions.length });
  });
}

function remove() {
  return connected(kafka.admin(), (admin) => admin.deleteTopics({ topics: [topic] }));
}

function produce() {
  return connected(newProducer({ idempotent: options.singly }), sendInput);
}

function transact() {
  return connected(newProducer({ transactionalId: options.id }), async (producer) => {
    const transaction = await producer.transaction();
    await sendInput(transaction);
    const partitions = [{ partition: 0, offset: String(options.offset) }];
    const topics = [{ topic, partitions }];
    await transaction.sendOffsets({ consumerGroupId: options.group, topics });
    await (options.commit ? transaction.commit() : transaction.abort());
  });
}

function newProducer(settings) {
  return kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, ...settings });
}

async function sendInput(sender) {
  const lines = (await text(process.stdin)).trimEnd().split("\n");
  const messages = lines.map((line) => toMessage(JSON.parse(line)));
  if (!options.singly) {
    return send(sender, messages);
  }
  for (const message of messages) {
    await send(sender, [message]).catch(reportInvalid);
  }
}

function reportInvalid(error) {
  if (error.type !== "INVALID_RECORD") {
    throw error;
  }
  report("invalid", { reason: error.message });
}

async function send(sender, messages) {
  const batches = await sender.send({ topic, messages, compression: CODECS[options.codec] });
  for (const { partition, baseOffset } of batches) {
    messages
      .filter((message) => message.partition === partition)
      .forEach((_, index) => report("acked", { partition, offset: Number(baseOffset) + index }));
  }
}

function consume() {
  return follow(options.group, (consumer) => {
    let owned = [];
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      report("revoked", { partitions: owned });
      owned = payload.memberAssignment[topic] ?? [];
      report("assigned", { partitions: owned });
    });
  });
}

async function replay() {
  const [{ offset }] = await connected(kafka.admin(), (admin) =>
    admin.fetchTopicOffsetsByTimestamp(topic, options.time),
  );
  // This library reads only in a group, and seeks only once it has joined.
  await follow(randomUUID(), (consumer) =>
    consumer.on(consumer.events.GROUP_JOIN, () => consumer.seek({ topic, partition: 0, offset })),
  );
}

// Reports the records that a member of the group gets, until standard input ends.
function follow(groupId, listen) {
  const consumer = kafka.consumer({
    groupId,
    heartbeatInterval: 100,
    maxWaitTimeInMs: 100,
    readUncommitted: options.isolation === "read_uncommitted",
  });
  const run = () => consumer.run({ eachMessage: async (each) => reportRecord(each) });
  consumer.on(consumer.events.CRASH, ({ payload: { error, restart } }) => {
    // The library gives up on a coordinator that is away for long, and leaves the retry to its user.
    if (error.cause?.name === "KafkaJSGroupCoordinatorNotFound") {
      run().catch(fail);
    } else if (!restart) {
      fail(error);
    }
  });
  listen(consumer);
  return connected(consumer, async () => {
    await consumer.subscribe({ topic, fromBeginning: true });
    await run();
    await text(process.stdin);
  });
}

async function connected(client, use) {
  await client.connect();
  const result = await use(client);
  await client.disconnect();
  return result;
}

function toMessage(record) {
  const headers = {};
  for (const [name, value] of record.headers) {
    (headers[name] ??= []).push(value);
  }
  return { ...record, headers };
}

function reportRecord({ partition, message }) {
  const textOf = (bytes) => bytes?.toString() ?? null;
  report("record", {
    offset: Number(message.offset),
    partition,
    timestamp: Number(message.timestamp),
    key: textOf(message.key),
    value: textOf(message.value),
    headers: Object.entries(message.headers).flatMap(([name, values]) =>
      [values].flat().map((value) => [name, textOf(value)]),
    ),
  });
}

function report(event, fields) {
  console.log(JSON.stringify({ event, ...fields }));
}

function fail(error) {
  console.error(error);
  process.exit(1);
}

const commands = { create, describe, delete: remove, produce, transact, consume, replay };
commands[process.argv[2]]().catch(fail);
