# Three nodes, each both broker and controller: docker compose -f packaging/container/compose.yaml up
#
# Clients on this machine use localhost:19092,localhost:29092,localhost:39092, and other containers use
# ottla-1:9092,ottla-2:9092,ottla-3:9092. The console is at http://localhost:8080.

x-node: &node
  build: ../..
  restart: unless-stopped
  # A node hands over its partitions and syncs them before it ends.
  stop_grace_period: 2m

x-settings: &settings
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@ottla-1:9093,2@ottla-2:9093,3@ottla-3:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
  KAFKA_DEFAULT_REPLICATION_FACTOR: "3"
  KAFKA_MIN_INSYNC_REPLICAS: "2"

services:
  ottla-1:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "1"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://ottla-1:9092,OUTSIDE://localhost:19092
      KAFKA_OTTLA_HTTP_LISTENER: 0.0.0.0:8080
    ports: ["127.0.0.1:19092:19092", "127.0.0.1:8080:8080"]
    volumes: ["data-1:/var/lib/kafka/data"]
  ottla-2:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "2"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://ottla-2:9092,OUTSIDE://localhost:29092
    ports: ["127.0.0.1:29092:29092"]
    volumes: ["data-2:/var/lib/kafka/data"]
  ottla-3:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "3"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://ottla-3:9092,OUTSIDE://localhost:39092
    ports: ["127.0.0.1:39092:39092"]
    volumes: ["data-3:/var/lib/kafka/data"]

volumes:
  data-1:
  data-2:
  data-3:
