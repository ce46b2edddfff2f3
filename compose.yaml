# `docker compose up` starts Jaeger and the Collector, and replays the example into them.
services:
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config, /etc/jaeger.yaml]
    environment:
      JAEGER_LISTEN: 0.0.0.0
      OTEL_TRACES_SAMPLER: always_off
    volumes:
      - ./tools/jaeger.yaml:/etc/jaeger.yaml:ro
    ports:
      - 127.0.0.1:16686:16686

  collector:
    image: otel/opentelemetry-collector:0.165.0
    command: [--config, /etc/otel-collector.yaml]
    environment:
      OTLP_HOST: 0.0.0.0
      JAEGER_HOST: jaeger
    volumes:
      - ./otel-collector.yaml:/etc/otel-collector.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on: [jaeger]

  replay:
    build: .
    command:
      - replay
      - /examples/kube-apiserver.log
      - --audit-log=/examples/audit.jsonl.gz
      - --endpoint=http://collector:4317
      - --retry-for=1m
    volumes:
      - ./examples:/examples:ro
    depends_on: [collector]
