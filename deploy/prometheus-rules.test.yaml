# promtool test rules deploy/prometheus-rules.test.yaml
# A check with no `exp_alerts` expects none.
rule_files: [prometheus-rules.yaml]
tests:
  - name: a gap alerts for a while
    interval: 1m
    input_series:
      - { series: 'klogspan_gaps_total{instance="cp1"}', values: '0x19 1x40' }
      - { series: 'klogspan_gaps_total{instance="cp2"}', values: '0x60' }
    alert_rule_test:
      - { eval_time: 19m, alertname: KlogspanGap }
      - eval_time: 21m
        alertname: KlogspanGap
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: Some of a log on cp1 was gone before it was sent.
              description: The line that starts with "gap:" in klogspan's log names the file. Keep more rotations.
              runbook_url: docs/runbook.md#klogspangap
      - { eval_time: 40m, alertname: KlogspanGap }

  - name: so does one that is there by the first scrape
    interval: 1m
    input_series:
      - { series: 'klogspan_gaps_total{instance="cp1"}', values: '1x30' }
    alert_rule_test:
      - eval_time: 2m
        alertname: KlogspanGap
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: Some of a log on cp1 was gone before it was sent.
              description: The line that starts with "gap:" in klogspan's log names the file. Keep more rotations.
              runbook_url: docs/runbook.md#klogspangap
      - { eval_time: 20m, alertname: KlogspanGap }

  - name: and one in each of two runs
    interval: 1m
    input_series:
      - { series: 'klogspan_gaps_total{instance="cp1"}', values: '1x60' }
      - { series: 'klogspan_spans_sent_total{instance="cp1"}', values: '500x29 0x30' }
    alert_rule_test:
      - { eval_time: 25m, alertname: KlogspanGap }
      - eval_time: 32m
        alertname: KlogspanGap
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: Some of a log on cp1 was gone before it was sent.
              description: The line that starts with "gap:" in klogspan's log names the file. Keep more rotations.
              runbook_url: docs/runbook.md#klogspangap

  - name: a file stays unreadable
    interval: 1m
    input_series:
      - { series: 'klogspan_unreadable_files{instance="cp1"}', values: '1x20' }
      - { series: 'klogspan_unreadable_files{instance="cp2"}', values: '1x3 0x20' }
    alert_rule_test:
      - { eval_time: 5m, alertname: KlogspanUnreadableLog }
      - eval_time: 15m
        alertname: KlogspanUnreadableLog
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: klogspan on cp1 cannot read a log.
              description: Its own log names the file. Fix the mode or the mount before the file is rotated away.
              runbook_url: docs/runbook.md#klogspanunreadablelog

  - name: a backlog alerts unless it is small or shrinking
    interval: 1m
    input_series:
      - { series: 'klogspan_bytes_behind{instance="cp1"}', values: '60000000+1000000x30' }
      - { series: 'klogspan_bytes_behind{instance="cp2"}', values: '900000000-1000000x30' }
      - { series: 'klogspan_bytes_behind{instance="cp3"}', values: '1000+1000x30' }
    alert_rule_test:
      - { eval_time: 5m, alertname: KlogspanBacklog }
      - eval_time: 25m
        alertname: KlogspanBacklog
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: klogspan on cp1 is over 50 MB behind, and is not catching up.
              description: Check the receiver's speed and klogspan's CPU limit. Rotation may delete what is not read.
              runbook_url: docs/runbook.md#klogspanbacklog

  - name: an outage alerts, and a retry does not
    interval: 1m
    input_series:
      - { series: 'klogspan_delivery_failing{instance="cp1"}', values: '1x10' }
      - { series: 'klogspan_delivery_failing{instance="cp2"}', values: '0x5 1 1 0x5' }
    alert_rule_test:
      - { eval_time: 4m, alertname: KlogspanDeliveryFailing }
      - eval_time: 7m
        alertname: KlogspanDeliveryFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: klogspan on cp1 cannot deliver spans.
              description: Its log quotes the receiver. Nothing is lost while the logs are kept.
              runbook_url: docs/runbook.md#klogspandeliveryfailing

  - name: spans are rejected
    interval: 1m
    input_series:
      - { series: 'klogspan_spans_rejected_total{instance="cp1"}', values: '0x5 4x5' }
    alert_rule_test:
      - { eval_time: 4m, alertname: KlogspanSpansRejected }
      - eval_time: 8m
        alertname: KlogspanSpansRejected
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1 }
            exp_annotations:
              summary: The receiver refused spans from cp1 for good.
              description: klogspan's log quotes the receiver. Send them again with klogspan replay.
              runbook_url: docs/runbook.md#klogspanspansrejected

  - name: a blind apiserver alerts, and an unknown one does not
    interval: 1m
    input_series:
      - { series: 'klogspan_visibility{instance="cp1",level="none"}', values: '1x20' }
      - { series: 'klogspan_visibility{instance="cp2",level="none"}', values: '0x20' }
      - { series: 'klogspan_visibility{instance="cp2",level="unknown"}', values: '1x20' }
    alert_rule_test:
      - { eval_time: 5m, alertname: KlogspanApiserverBlind }
      - eval_time: 15m
        alertname: KlogspanApiserverBlind
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1, level: none }
            exp_annotations:
              summary: The logs on cp1 cannot show a slow request.
              description: This apiserver logs no blocks. Follow its audit log too, or start it with -v=2.
              runbook_url: docs/runbook.md#klogspanapiserverblind

  - name: many slow requests alert with their cause
    interval: 1m
    input_series:
      - { series: 'klogspan_slow_requests_total{instance="cp1",cause="etcd"}', values: '0+20x20' }
      - { series: 'klogspan_slow_requests_total{instance="cp1",cause="webhook"}', values: '0+1x20' }
    alert_rule_test:
      - { eval_time: 4m, alertname: ApiserverSlowRequests }
      - eval_time: 15m
        alertname: ApiserverSlowRequests
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1, cause: etcd }
            exp_annotations:
              summary: Many requests on cp1 are slow, with the cause etcd.
              description: Run klogspan report on that node's logs, or search Jaeger for klogspan.cause=etcd.
              runbook_url: docs/runbook.md#apiserverslowrequests

  - name: many failed requests alert with their status
    interval: 1m
    input_series:
      - { series: 'klogspan_failed_requests_total{instance="cp1",code="429"}', values: '0+20x20' }
      - { series: 'klogspan_failed_requests_total{instance="cp1",code="500"}', values: '0+1x20' }
    alert_rule_test:
      - { eval_time: 4m, alertname: ApiserverFailedRequests }
      - eval_time: 15m
        alertname: ApiserverFailedRequests
        exp_alerts:
          - exp_labels: { severity: warning, instance: cp1, code: "429" }
            exp_annotations:
              summary: Many requests on cp1 end in 429.
              description: Run klogspan report on that node's logs.
              runbook_url: docs/runbook.md#apiserverfailedrequests

  - name: an incident pages at once, even if no scrape saw it open
    interval: 1m
    input_series:
      - { series: 'klogspan_incidents_recent{instance="cp1",reason="etcd-disk",subject="etcd-cp1"}', values: '_x10 1x4 stale' }
      - { series: 'klogspan_incidents_recent{instance="cp2",reason="unknown"}', values: '_x10 1x4 stale' }
    alert_rule_test:
      - { eval_time: 9m, alertname: ControlPlaneIncident }
      - eval_time: 10m
        alertname: ControlPlaneIncident
        exp_alerts:
          - exp_labels: { severity: critical, instance: cp1, reason: etcd-disk, subject: etcd-cp1 }
            exp_annotations:
              summary: "The control plane has an incident, and its reason is etcd-disk: etcd-cp1."
              description: It was seen from cp1. Run klogspan search --jaeger URL --since 1h for what all nodes saw, with the evidence and the next step.
              runbook_url: docs/runbook.md#controlplaneincident
          - exp_labels: { severity: critical, instance: cp2, reason: unknown }
            exp_annotations:
              summary: The control plane has an incident, and its reason is unknown.
              description: It was seen from cp2. Run klogspan search --jaeger URL --since 1h for what all nodes saw, with the evidence and the next step.
              runbook_url: docs/runbook.md#controlplaneincident
      - { eval_time: 16m, alertname: ControlPlaneIncident }

  - name: so does a lost lease
    interval: 1m
    input_series:
      - { series: 'klogspan_lease_recently_lost{instance="cp1",lease="kube-system/kube-scheduler"}', values: '_x10 1x4 stale' }
    alert_rule_test:
      - eval_time: 10m
        alertname: ControlPlaneLeaseLost
        exp_alerts:
          - exp_labels: { severity: critical, instance: cp1, lease: kube-system/kube-scheduler }
            exp_annotations:
              summary: The holder of kube-system/kube-scheduler has lost its lease.
              description: It was seen from cp1. Its work stops until a new leader is elected. The incident of that time has the root cause.
              runbook_url: docs/runbook.md#controlplaneleaselost
      - { eval_time: 16m, alertname: ControlPlaneLeaseLost }
