# klogspan tail on each control-plane node. Set `image` (see Dockerfile) and the endpoint.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: klogspan
  namespace: kube-system
  labels:
    app.kubernetes.io/name: klogspan
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: klogspan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: klogspan
    spec:
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      # It matters most when the node is in trouble.
      tolerations:
        - operator: Exists
      priorityClassName: system-cluster-critical
      # It reads files, and never calls the apiserver.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: klogspan
          image: klogspan:0.1.0
          args:
            - tail
            - /var/log/pods/kube-system_kube-apiserver-*/kube-apiserver/*.log
            - --state-dir=/var/lib/klogspan
            - --listen=0.0.0.0:9464
            - --resource-attribute=k8s.node.name=$(NODE_NAME)
          env:
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://otel-collector.observability.svc:4317
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              cpu: 500m
              memory: 128Mi
          securityContext:
            # Root owns the logs, and some runtimes let no group read them. No capability is needed.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /var/lib/klogspan
      volumes:
        - name: logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: state
          hostPath:
            path: /var/lib/klogspan
            type: DirectoryOrCreate
