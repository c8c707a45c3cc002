//! The settings of a node's identity, folders and connections.

use super::notation::*;
use crate::settings::setting::{Range, Setting};

settings! {
    IDENTITY:
    /// The node's number in its cluster. Required.
    NODE_ID = int("node.id").at_least(0).or_else(&BROKER_ID);
    /// An older name for `node.id`.
    BROKER_ID = int("broker.id").at_least(-1);
    /// What the node does. Required: `broker`, `controller` or both.
    PROCESS_ROLES = list("process.roles").one_of(&["broker", "controller"]);
    /// The rack or zone that clients are told this broker is in.
    BROKER_RACK = string("broker.rack");
    /// The voters of the metadata quorum, each as `id@host:port`. Formatting takes the first voters from
    /// it, and after that it gives their addresses.
    CONTROLLER_QUORUM_VOTERS = list("controller.quorum.voters").default("");
    /// Controllers to ask for the quorum's leader, each as `host:port`.
    CONTROLLER_QUORUM_BOOTSTRAP_SERVERS = list("controller.quorum.bootstrap.servers").default("");
    /// The least time that a voter waits for a silent leader before it stands for election.
    CONTROLLER_QUORUM_ELECTION_TIMEOUT_MS = int("controller.quorum.election.timeout.ms")
        .at_least(100).default("1000");
    /// How often the broker tells the controller that it is alive.
    BROKER_HEARTBEAT_INTERVAL_MS = int("broker.heartbeat.interval.ms").at_least(1).default("500");
    /// How long the controller waits for a heartbeat before it fences a broker.
    BROKER_SESSION_TIMEOUT_MS = int("broker.session.timeout.ms").at_least(1).default("3000");
    /// The least severe messages that the node logs. The lines of a start and a stop always appear.
    OTTLA_LOG_LEVEL = string("ottla.log.level")
        .within(Range::AnyCaseOf(&["error", "warn", "info", "debug", "trace"])).default("info");
    /// Whether the log has plain lines, or a JSON object on each line.
    OTTLA_LOG_FORMAT = string("ottla.log.format").one_of(&["text", "json"]).default("text");
}

settings! {
    FOLDERS:
    /// The folders that hold partitions. A relative path starts at the working directory.
    LOG_DIRS = list("log.dirs").or_else(&LOG_DIR);
    /// The folders that hold partitions, when `log.dirs` is not set.
    LOG_DIR = list("log.dir").default("/tmp/kafka-logs");
    /// The folder that holds the metadata log. Unless set, the first of `log.dirs`.
    METADATA_LOG_DIR = string("metadata.log.dir");
    /// How many bytes the metadata log grows before a snapshot replaces them.
    METADATA_SNAPSHOT_BYTES = long("metadata.log.max.record.bytes.between.snapshots")
        .at_least(1).default("20971520");
    /// Produce is refused while a folder's volume has less free space than this.
    OTTLA_LOG_MIN_FREE_BYTES = long("ottla.log.min.free.bytes").at_least(0).default("134217728").dynamic();
    /// How often each partition's recovery point is saved.
    LOG_CHECKPOINT_INTERVAL_MS = int("log.flush.offset.checkpoint.interval.ms")
        .at_least(1).default("60000").dynamic();
    /// How often segments are checked against their retention.
    LOG_RETENTION_CHECK_INTERVAL_MS = long("log.retention.check.interval.ms")
        .at_least(1).default("300000").dynamic();
}

// The limits on a request and on idleness are not dynamic: a slip would shut out the request to undo it.
settings! {
    NETWORK:
    /// Where the node listens, each as `NAME://host:port`. No host means every interface, and port 0 any
    /// free port.
    LISTENERS = list("listeners").default("PLAINTEXT://:9092");
    /// The addresses that clients are told to use. A listener that is left out gives its own, with this
    /// machine's name in place of every interface.
    ADVERTISED_LISTENERS = list("advertised.listeners");
    /// The listeners that belong to the controller, not to clients. Required.
    CONTROLLER_LISTENER_NAMES = list("controller.listener.names");
    /// Each listener's protocol, as `NAME:PROTOCOL`. It is `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`.
    LISTENER_SECURITY_PROTOCOL_MAP = string("listener.security.protocol.map")
        .default("SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT");
    /// How many threads serve connections. Unless set, it follows the number of cores.
    NUM_NETWORK_THREADS = int("num.network.threads").between(1, 1024);
    /// How many connections may wait to be accepted.
    SOCKET_LISTEN_BACKLOG_SIZE = int("socket.listen.backlog.size").at_least(1).default("1024");
    /// Each connection's send buffer. With -1 the kernel tunes it.
    SOCKET_SEND_BUFFER_BYTES = int("socket.send.buffer.bytes").at_least(-1).default("-1");
    /// Each connection's receive buffer. With -1 the kernel tunes it.
    SOCKET_RECEIVE_BUFFER_BYTES = int("socket.receive.buffer.bytes").at_least(-1).default("-1");
    /// The largest request.
    SOCKET_REQUEST_MAX_BYTES = int("socket.request.max.bytes").at_least(1).default("104857600");
    /// The most memory that one request may take once decoded, its records aside.
    OTTLA_REQUEST_DECODED_MAX_BYTES = int("ottla.request.decoded.max.bytes").at_least(1).default("67108864");
    /// The memory for all requests that are being read. Senders wait while it is full. -1 means 256 MiB.
    QUEUED_MAX_REQUEST_BYTES = long("queued.max.request.bytes").at_least(-1).default("-1");
    /// The most connections at one time.
    MAX_CONNECTIONS = int("max.connections").at_least(1).default("2147483647").dynamic();
    /// The most connections from one address. With 0, only overridden addresses connect; if there are none, it means 1.
    MAX_CONNECTIONS_PER_IP = int("max.connections.per.ip").at_least(0).default("2147483647").dynamic();
    /// How long a silent connection stays open. -1 means for ever.
    CONNECTIONS_MAX_IDLE_MS = long("connections.max.idle.ms").default("600000");
}
