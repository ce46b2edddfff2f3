# Alerts on the metrics of `klogspan tail --listen`. Name this file in Prometheus's `rule_files`,
# or put its `groups` under the `spec` of a PrometheusRule. Each runbook_url is a path in klogspan's
# repository, so put the address of your copy before it.
groups:
  - name: klogspan
    rules:
      - alert: KlogspanGap
        # A gap that is found as tail starts is there by the first scrape, so nothing increases.
        expr: |
          increase(klogspan_gaps_total[15m]) > 0
          or (klogspan_gaps_total > 0 unless klogspan_gaps_total offset 15m)
          or (klogspan_gaps_total > 0 and resets(klogspan_spans_sent_total[15m]) > 0)
        labels:
          severity: warning
        annotations:
          summary: Some of a log on {{ $labels.instance }} was gone before it was sent.
          description: The line that starts with "gap:" in klogspan's log names the file. Keep more rotations.
          runbook_url: docs/runbook.md#klogspangap

      - alert: KlogspanUnreadableLog
        expr: klogspan_unreadable_files > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: klogspan on {{ $labels.instance }} cannot read a log.
          description: Its own log names the file. Fix the mode or the mount before the file is rotated away.
          runbook_url: docs/runbook.md#klogspanunreadablelog

      - alert: KlogspanBacklog
        # A busy log is always a little behind, since evidence may wait a minute for its request.
        expr: min_over_time(klogspan_bytes_behind[10m]) > 50e6 and delta(klogspan_bytes_behind[10m]) >= 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: klogspan on {{ $labels.instance }} is over 50 MB behind, and is not catching up.
          description: Check the receiver's speed and klogspan's CPU limit. Rotation may delete what is not read.
          runbook_url: docs/runbook.md#klogspanbacklog

      - alert: KlogspanDeliveryFailing
        expr: klogspan_delivery_failing == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: klogspan on {{ $labels.instance }} cannot deliver spans.
          description: Its log quotes the receiver. Nothing is lost while the logs are kept.
          runbook_url: docs/runbook.md#klogspandeliveryfailing

      - alert: KlogspanSpansRejected
        expr: increase(klogspan_spans_rejected_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The receiver refused spans from {{ $labels.instance }} for good.
          description: klogspan's log quotes the receiver. Send them again with klogspan replay.
          runbook_url: docs/runbook.md#klogspanspansrejected

      - alert: KlogspanApiserverBlind
        expr: klogspan_visibility{level="none"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The logs on {{ $labels.instance }} cannot show a slow request.
          description: This apiserver logs no blocks. Follow its audit log too, or start it with -v=2.
          runbook_url: docs/runbook.md#klogspanapiserverblind

  - name: klogspan-control-plane
    rules:
      - alert: ControlPlaneIncident
        # An incident stays recent for five minutes, so one that falls between two scrapes still pages.
        expr: klogspan_incidents_recent > 0
        labels:
          severity: critical
        annotations:
          summary: "The control plane has an incident, and its reason is {{ $labels.reason }}{{ with $labels.subject }}: {{ . }}{{ end }}."
          description: It was seen from {{ $labels.instance }}. Run klogspan search --jaeger URL --since 1h for what all nodes saw, with the evidence and the next step.
          runbook_url: docs/runbook.md#controlplaneincident

      - alert: ControlPlaneLeaseLost
        expr: klogspan_lease_recently_lost > 0
        labels:
          severity: critical
        annotations:
          summary: The holder of {{ $labels.lease }} has lost its lease.
          description: It was seen from {{ $labels.instance }}. Its work stops until a new leader is elected. The incident of that time has the root cause.
          runbook_url: docs/runbook.md#controlplaneleaselost

      - alert: ApiserverSlowRequests
        expr: sum by (instance, cause) (increase(klogspan_slow_requests_total[5m])) > 30
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Many requests on {{ $labels.instance }} are slow, with the cause {{ $labels.cause }}.
          description: Run klogspan report on that node's logs, or search Jaeger for klogspan.cause={{ $labels.cause }}.
          runbook_url: docs/runbook.md#apiserverslowrequests

      - alert: ApiserverFailedRequests
        expr: sum by (instance, code) (increase(klogspan_failed_requests_total[5m])) > 30
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Many requests on {{ $labels.instance }} end in {{ $labels.code }}.
          description: Run klogspan report on that node's logs.
          runbook_url: docs/runbook.md#apiserverfailedrequests
