# For promtool test rules. Each alert is seen to fire, and to keep quiet just short of that.
rule_files: [../../etc/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: boards out of service
    interval: 1m
    input_series:
      - {series: 'fpgalease_board_info{instance="n",board="a",type="MCP",state="quarantined"}', values: 1x20}
      - {series: 'fpgalease_board_info{instance="n",board="b",type="DCP",state="drained"}', values: 1x20}
      - {series: 'fpgalease_board_info{instance="n",board="c",type="U50",state="releasing"}', values: 1x20}
      - {series: 'fpgalease_boards{instance="n",type="MCP",state="free"}', values: 0x20}
      - {series: 'fpgalease_boards{instance="n",type="MCP",state="quarantined"}', values: 1x20}
      - {series: 'fpgalease_boards{instance="n",type="DCP",state="free"}', values: 0x20}
      - {series: 'fpgalease_boards{instance="n",type="DCP",state="drained"}', values: 1x20}
      - {series: 'fpgalease_boards{instance="n",type="U50",state="releasing"}', values: 1x20}
      - {series: 'fpgalease_boards{instance="n",type="U50",state="missing"}', values: 1x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: sum by (alertname, type) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="FpgaBoardOutOfService",type="MCP"}', value: 1}
          - {labels: '{alertname="FpgaNoUsableBoard",type="MCP"}', value: 1}
      - expr: sum by (board) (ALERTS{alertstate="firing",alertname="FpgaBoardNotReleased"})
        eval_time: 15m
        exp_samples: [{labels: '{board="c"}', value: 1}]
    alert_rule_test:
      - alertname: FpgaBoardOutOfService
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "n", board: a, type: MCP, state: quarantined}
            exp_annotations:
              summary: Board a on n is quarantined
              description: fpgalease status gives the reason; fpgalease resume ends a quarantine.

  - name: one node in trouble beside one that is nearly
    interval: 1m
    input_series:
      - {series: 'fpgalease_overdue_leases{instance="bad"}', values: 1x20}
      - {series: 'fpgalease_overdue_leases{instance="good"}', values: 0x14 1x5}
      - {series: 'fpgalease_programmings_total{instance="bad",result="failed"}', values: 0x10 3x9}
      - {series: 'fpgalease_programmings_total{instance="good",result="failed"}', values: 50x10 52x9}
      - {series: 'fpgalease_programmings_total{instance="good",result="done"}', values: 0+5x20}
      - {series: 'fpgalease_longest_wait_seconds{instance="bad"}', values: 660+60x20}
      - {series: 'fpgalease_longest_wait_seconds{instance="good"}', values: 540+60x20}
      - {series: 'fpgalease_board_temperature_celsius{instance="bad"}', values: 91x20}
      - {series: 'fpgalease_board_temperature_celsius{instance="good"}', values: 90x17 95x2}
      - {series: 'fpgalease_metrics_timestamp_seconds{instance="bad"}', values: 0x20}
      - {series: 'fpgalease_metrics_timestamp_seconds{instance="good"}', values: 360x20}
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FpgaLeaseOverdue",instance="bad"}', value: 1}
          - {labels: '{alertname="FpgaProgrammingFails",instance="bad"}', value: 1}
          - {labels: '{alertname="FpgaLongWait",instance="bad"}', value: 1}
          - {labels: '{alertname="FpgaBoardHot",instance="bad"}', value: 1}
          - {labels: '{alertname="FpgaMetricsStale",instance="bad"}', value: 1}

  - name: a board that keeps failing
    interval: 1m
    input_series:
      - {series: 'fpgalease_board_failing{instance="n",board="a",type="MCP"}', values: 1x5}
      - {series: 'fpgalease_board_failing{instance="n",board="b",type="MCP"}', values: 0x5}
    promql_expr_test:
      - expr: sum by (alertname, board) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{alertname="FpgaBoardKeepsFailing",board="a"}', value: 1}]
