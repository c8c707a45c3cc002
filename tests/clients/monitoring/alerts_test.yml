# Cases for `promtool test rules`. Each gives a healthy and a troubled node or group, or a trouble that passes.
#
# They ask for ALERTS, so that they hold whatever the annotations' words are.

rule_files: [../../../config/alerts.yml]

tests:
  - name: a node that is down or stays unready, but not one that restarts
    interval: 1m
    input_series:
      - series: up{job="ottla",instance="a"}
        values: 1 0x10
      - series: up{job="ottla",instance="b"}
        values: 1 0 1x10
      - series: up{job="other",instance="x"}
        values: 0x10
      - series: ottla_ready{job="ottla",instance="b"}
        values: 1 0 0 1x10
      - series: ottla_ready{job="ottla",instance="c"}
        values: 0x10
    promql_expr_test:
      - expr: &firing count by (alertname, instance, voter, consumergroup) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="OttlaNodeDown",instance="a"}', value: 1 }
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="OttlaNodeDown",instance="a"}', value: 1 }
          - { labels: '{alertname="OttlaNodeNotReady",instance="c"}', value: 1 }

  - name: a voter that is away, and then the quorum's loss
    interval: 1m
    input_series:
      - series: ottla_quorum_is_leader{job="ottla",instance="a"}
        values: 1x9 0x5
      - series: ottla_quorum_is_leader{job="ottla",instance="b"}
        values: 0x15
      - series: ottla_quorum_voter_up{job="ottla",instance="a",voter="2"}
        values: 1x9 stale
      - series: ottla_quorum_voter_up{job="ottla",instance="a",voter="3"}
        values: 0x9 stale
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="OttlaVoterAway",voter="3"}', value: 1 }
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - { labels: '{alertname="OttlaQuorumHasNoLeader"}', value: 1 }

  - name: replication that gets worse
    interval: 1m
    input_series:
      - series: ottla_under_replicated_partitions{job="ottla",instance="a"}
        values: 4x30
      - series: ottla_under_replicated_partitions{job="ottla",instance="b"}
        values: 0x30
      - series: ottla_under_min_in_sync_partitions{job="ottla",instance="a"}
        values: 0x14 2x15
      - series: ottla_offline_partitions{job="ottla",instance="a"}
        values: 0x19 1x10
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="OttlaPartitionsUnderReplicated"}', value: 1 }
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="OttlaPartitionsUnderReplicated"}', value: 1 }
          - { labels: '{alertname="OttlaPartitionsUnderMinInSync"}', value: 1 }
          - { labels: '{alertname="OttlaPartitionsOffline"}', value: 1 }

  - name: a disk that fills, one that retention keeps level, and one that fails
    interval: 5m
    input_series:
      - series: ottla_log_dir_free_bytes{job="ottla",instance="a"}
        values: 600-10x55 50x10
      - series: ottla_log_dir_free_bytes{job="ottla",instance="b"}
        values: 200x66
      - series: ottla_log_dir_capacity_bytes{job="ottla",instance="a"}
        values: 1000x66
      - series: ottla_log_dir_capacity_bytes{job="ottla",instance="b"}
        values: 1000x66
      - series: ottla_log_dir_min_free_bytes{job="ottla",instance="a"}
        values: 50x66
      - series: ottla_log_dir_min_free_bytes{job="ottla",instance="b"}
        values: 50x66
      - series: ottla_log_dir_offline{job="ottla",instance="c"}
        values: 0x59 1x6
    promql_expr_test:
      - expr: *firing
        eval_time: 1h
        exp_samples: []
      - expr: *firing
        eval_time: 4h
        exp_samples:
          - { labels: '{alertname="OttlaDiskFilling",instance="a"}', value: 1 }
      - expr: *firing
        eval_time: 5h20m
        exp_samples:
          - { labels: '{alertname="OttlaDiskFilling",instance="a"}', value: 1 }
          - { labels: '{alertname="OttlaDiskFull",instance="a"}', value: 1 }
          - { labels: '{alertname="OttlaLogDirOffline",instance="c"}', value: 1 }

  - name: produces that fail or crawl, but not fetches that wait
    interval: 1m
    input_series:
      - series: ottla_requests_total{job="ottla",instance="a",api="Produce"}
        values: 0+1000x20
      - series: ottla_requests_total{job="ottla",instance="b",api="Produce"}
        values: 0+1000x20
      - series: ottla_request_errors_total{job="ottla",instance="a",api="Produce",error="INVALID_RECORD"}
        values: 0+50x20
      - series: ottla_request_errors_total{job="ottla",instance="b",api="Produce",error="NOT_LEADER_OR_FOLLOWER"}
        values: 0+1x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="a",api="Fetch",le="1"}
        values: 0+900x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="a",api="Fetch",le="5"}
        values: 0+1000x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="a",api="Fetch",le="+Inf"}
        values: 0+1000x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="b",api="Produce",le="1"}
        values: 0+900x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="b",api="Produce",le="5"}
        values: 0+1000x20
      - series: ottla_request_duration_seconds_bucket{job="ottla",instance="b",api="Produce",le="+Inf"}
        values: 0+1000x20
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="OttlaProduceErrors",instance="a"}', value: 1 }
          - { labels: '{alertname="OttlaProduceSlow",instance="b"}', value: 1 }

  - name: ids that are forgotten early, for as long as that goes on
    interval: 1m
    input_series:
      - series: ottla_dedup_evicted_ids_total{job="ottla",instance="a"}
        values: 0x5 100x30
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="OttlaDedupWindowShrunk",instance="a"}', value: 1 }
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: groups that are slow or have stopped, but not those that keep up or were given up long ago
    interval: 5m
    input_series:
      - series: kafka_consumergroup_members{job="ottla",instance="a",consumergroup="level"}
        values: 2x90
      - series: ottla_consumergroup_lag_seconds{job="ottla",instance="a",consumergroup="level",topic="t",partition="0"}
        values: 3x90
      - series: kafka_consumergroup_current_offset_sum{job="ottla",instance="a",consumergroup="level",topic="t"}
        values: 0+10x90
      - series: kafka_consumergroup_members{job="ottla",instance="a",consumergroup="slow"}
        values: 2x90
      - series: ottla_consumergroup_lag_seconds{job="ottla",instance="a",consumergroup="slow",topic="t",partition="0"}
        values: 0+60x90
      - series: kafka_consumergroup_current_offset_sum{job="ottla",instance="a",consumergroup="slow",topic="t"}
        values: 0+1x90
      - series: kafka_consumergroup_members{job="ottla",instance="a",consumergroup="stopped"}
        values: 1x79 0x10
      - series: ottla_consumergroup_lag_seconds{job="ottla",instance="a",consumergroup="stopped",topic="t",partition="0"}
        values: 0x79 300+300x10
      - series: kafka_consumergroup_current_offset_sum{job="ottla",instance="a",consumergroup="stopped",topic="t"}
        values: 0+10x79 790x10
      - series: kafka_consumergroup_members{job="ottla",instance="a",consumergroup="abandoned"}
        values: 0x90
      - series: ottla_consumergroup_lag_seconds{job="ottla",instance="a",consumergroup="abandoned",topic="t",partition="0"}
        values: 9000+300x90
      - series: kafka_consumergroup_current_offset_sum{job="ottla",instance="a",consumergroup="abandoned",topic="t"}
        values: 7x90
      - series: ottla_sharegroup_lag_seconds{job="ottla",instance="a",sharegroup="q",topic="t",partition="0"}
        values: 0x79 300+300x10
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []
      - expr: *firing
        eval_time: 7h20m
        exp_samples:
          - { labels: '{alertname="OttlaGroupBehind",consumergroup="slow"}', value: 1 }
          - { labels: '{alertname="OttlaGroupBehind",consumergroup="stopped"}', value: 1 }
          - { labels: '{alertname="OttlaQueueBehind"}', value: 1 }
