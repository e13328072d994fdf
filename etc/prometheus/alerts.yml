# Alert rules for what `fpgalease metrics` prints. Name this file under rule_files.
groups:
  - name: fpgalease
    rules:
      - alert: FpgaBoardOutOfService
        expr: fpgalease_board_info{state=~"quarantined|missing"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Board {{ $labels.board }} on {{ $labels.instance }} is {{ $labels.state }}
          description: fpgalease status gives the reason; fpgalease resume ends a quarantine.

      - alert: FpgaNoUsableBoard
        expr: >-
          sum without (state) (fpgalease_boards{state=~"free|leased|releasing"}) == 0
          and sum without (state) (fpgalease_boards{state=~"quarantined|missing"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No {{ $labels.type }} board on {{ $labels.instance }} is usable
          description: Every request for this type fails. Run fpgalease doctor.

      - alert: FpgaBoardNotReleased
        expr: fpgalease_board_info{state="releasing"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Board {{ $labels.board }} on {{ $labels.instance }} has not come back
          description: A process of its last holder still lives, in the cgroup that fpgalease status --json names.

      - alert: FpgaLeaseOverdue
        expr: fpgalease_overdue_leases > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A lease on {{ $labels.instance }} is past max_lease_time
          description: It is in an executor's cgroup, so end the job there. fpgalease status names it.

      - alert: FpgaProgrammingFails
        expr: increase(fpgalease_programmings_total{result="failed"}[30m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: Programming {{ $labels.type }} boards on {{ $labels.instance }} keeps failing
          description: fpgalease history --since 30m shows the images, the boards and the vendor's words.

      - alert: FpgaBoardKeepsFailing
        expr: fpgalease_board_failing == 1
        labels:
          severity: warning
        annotations:
          summary: Board {{ $labels.board }} on {{ $labels.instance }} has failed its last loads
          description: fpgalease status gives the last failure. A load that succeeds, or fpgalease resume, ends this.

      - alert: FpgaLongWait
        expr: fpgalease_longest_wait_seconds > 1800
        labels:
          severity: info
        annotations:
          summary: A request on {{ $labels.instance }} has waited over 30 minutes for a board
          description: fpgalease status shows who holds the boards.

      - alert: FpgaBoardHot
        expr: fpgalease_board_temperature_celsius > 90
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Board {{ $labels.board }} on {{ $labels.instance }} is at {{ $value }} degrees
          description: Check the airflow, and take the board out of service with fpgalease drain.

      - alert: FpgaMetricsStale
        expr: time() - fpgalease_metrics_timestamp_seconds > 900
        labels:
          severity: warning
        annotations:
          summary: The fpgalease metrics of {{ $labels.instance }} are over 15 minutes old
          description: The other alerts are blind meanwhile. See systemctl status fpgalease.service.
