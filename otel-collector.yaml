# Receives OTLP and forwards it to Jaeger. Needs Collector 0.144 or later.
#
# It answers a request only once Jaeger has: there is no batch processor and no queue, so it
# never acknowledges spans that it may then drop. klogspan does the batching and the retrying.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_HOST:-127.0.0.1}:${env:OTLP_GRPC_PORT:-4317}
      http:
        endpoint: ${env:OTLP_HOST:-127.0.0.1}:${env:OTLP_HTTP_PORT:-4318}

processors:
  # Refuses with a retryable error, so nothing is lost.
  memory_limiter:
    check_interval: 1s
    limit_mib: 512

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_HOST:-127.0.0.1}:${env:JAEGER_OTLP_PORT:-14317}
    tls:
      insecure: true
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/jaeger]
