# Jaeger with its traces in memory. With no batch processor, an acknowledged span is a stored one.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:JAEGER_LISTEN:-127.0.0.1}:${env:JAEGER_OTLP_PORT:-14317}

exporters:
  jaeger_storage_exporter:
    trace_storage: memory

extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 500000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:JAEGER_LISTEN:-127.0.0.1}:${env:JAEGER_UI_PORT:-16686}
    grpc:
      endpoint: 127.0.0.1:${env:JAEGER_GRPC_PORT:-16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
