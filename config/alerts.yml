# Prometheus's alert rules for Ottla. Name this file in `rule_files`; docs/monitoring.md has the rest.
#
# They expect a scrape job for each cluster, whose name contains "ottla", and which scrapes every node.

groups:
  - name: ottla-nodes
    rules:
      - alert: OttlaNodeDown
        expr: up{job=~".*ottla.*"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: "Look at the node's log, and at the error on Prometheus's page of targets."

      - alert: OttlaNodeNotReady
        expr: ottla_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} runs, but is not ready"
          description: "Its /health/ready says why."

      - alert: OttlaQuorumHasNoLeader
        expr: max by (job) (ottla_quorum_is_leader) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} has no active controller"
          description: "No leader fails over and no topic changes until a majority of the voters runs."

      - alert: OttlaVoterAway
        expr: max by (job, voter) (ottla_quorum_voter_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The quorum's leader does not hear from voter {{ $labels.voter }}"
          description: "Start or replace it, before another failure costs the majority."

  - name: ottla-replication
    rules:
      - alert: OttlaPartitionsOffline
        expr: max by (job) (ottla_offline_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Partitions without a leader: {{ $value }}"
          description: "They can be neither read nor written. `ottla doctor` names them, and the brokers to start."

      - alert: OttlaPartitionsUnderMinInSync
        expr: sum by (job) (ottla_under_min_in_sync_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Partitions with fewer in-sync replicas than min.insync.replicas: {{ $value }}"
          description: "They refuse produces with acks=all. `ottla doctor` names them."

      - alert: OttlaPartitionsUnderReplicated
        expr: sum by (job) (ottla_under_replicated_partitions) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Partitions with a replica out of sync: {{ $value }}"
          description: "A broker is down or cannot keep up. ottla_follower_lag_records shows which."

  - name: ottla-disks
    rules:
      - alert: OttlaLogDirOffline
        expr: ottla_log_dir_offline == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} has failed"
          description: "Repair or replace the disk, and start the node again."

      - alert: OttlaDiskFull
        expr: ottla_log_dir_free_bytes < 1.125 * ottla_log_dir_min_free_bytes
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} is full"
          description: "Produce is refused there. Grow the volume, shorten retention or move partitions away."

      - alert: OttlaDiskFilling
        expr: >-
          ottla_log_dir_free_bytes < 0.25 * ottla_log_dir_capacity_bytes
          and predict_linear(ottla_log_dir_free_bytes[6h], 24 * 3600) < ottla_log_dir_min_free_bytes
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} will be full within a day"
          description: "ottla_topic_size_bytes shows what takes the room."

  - name: ottla-clients
    rules:
      - alert: OttlaProduceErrors
        expr: >-
          sum by (job, instance) (rate(ottla_request_errors_total{api="Produce"}[5m]))
          > 0.01 * sum by (job, instance) (rate(ottla_requests_total{api="Produce"}[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "More than one produce in a hundred fails on {{ $labels.instance }}"
          description: "The error label of ottla_request_errors_total says how."

      - alert: OttlaProduceSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (job, instance, le) (rate(ottla_request_duration_seconds_bucket{api="Produce"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One produce in a hundred takes over a second on {{ $labels.instance }}"
          description: "Look at the node's disk, and at ottla_follower_lag_records."

      - alert: OttlaDedupWindowShrunk
        expr: increase(ottla_dedup_evicted_ids_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} forgets ids early, so duplicates may pass"
          description: "Raise ottla.dedup.memory.max.bytes, or shorten ottla.dedup.window.ms."

      # Flink and Beam commit without joining. A group that does neither has been given up.
      - alert: OttlaGroupBehind
        expr: >-
          max by (job, consumergroup, topic) (ottla_consumergroup_lag_seconds) > 600
          and on (job, consumergroup)
          (kafka_consumergroup_members > 0 or changes(kafka_consumergroup_current_offset_sum[6h]) > 0)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $value | humanizeDuration }} behind in {{ $labels.topic }}"
          description: "Its consumers have stopped, are stuck or are too few. `ottla doctor` tells which."

      - alert: OttlaQueueBehind
        expr: max by (job, sharegroup, topic) (ottla_sharegroup_lag_seconds) > 600
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sharegroup }} is {{ $value | humanizeDuration }} behind in {{ $labels.topic }}"
          description: "Start more workers, or find the record that they keep releasing."
