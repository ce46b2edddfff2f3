# klogspan tail on each control-plane node. Set `image` (see Dockerfile) and the endpoint.
# If several clusters share one Jaeger, add --resource-attribute=k8s.cluster.name=NAME to the arguments.
# To follow the audit log too, take "#audit " off the lines that have it, and set its folder.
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
      # A role's value is empty under kubeadm, and "true" under RKE2. Older clusters know only `master`.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
              - matchExpressions:
                  - { key: node-role.kubernetes.io/master, operator: Exists }
              - matchExpressions:
                  - { key: node-role.kubernetes.io/etcd, operator: Exists }
      # It matters most when the node is in trouble.
      tolerations:
        - operator: Exists
      priorityClassName: system-cluster-critical
      # It reads files, and never calls the apiserver.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: klogspan
          image: klogspan:0.3.0
          args:
            - tail
            - /var/log/pods/kube-system_kube-apiserver-*/kube-apiserver/*.log
            - /var/log/pods/kube-system_etcd-*/etcd/*.log
            # These two say so when they lose their leases.
            - /var/log/pods/kube-system_kube-scheduler-*/kube-scheduler/*.log
            - /var/log/pods/kube-system_kube-controller-manager-*/kube-controller-manager/*.log
            - /var/log/pods/openshift-kube-apiserver_kube-apiserver-*/kube-apiserver/*.log
            - /var/log/pods/openshift-etcd_etcd-*/etcd/*.log
            #audit - /var/log/audit/audit.log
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
              # A storm of 500 slow requests a second takes 160 MiB, and that is when tail is needed.
              memory: 512Mi
          securityContext:
            # Root owns the logs, and some runtimes let no group read them. They need no capability.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # On Talos the audit log's folder belongs to another user, and is closed to all others.
              #audit add: [DAC_READ_SEARCH]
            seccompProfile:
              type: RuntimeDefault
            # Where SELinux is enforced, as on OpenShift, a container's usual type may not read logs.
            # seLinuxOptions: { type: spc_t }
          volumeMounts:
            - name: logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /var/lib/klogspan
            #audit - { name: audit, mountPath: /var/log/audit, readOnly: true }
            # Under cri-dockerd the pod logs are links to here.
            # - { name: docker, mountPath: /var/lib/docker/containers, readOnly: true }
      volumes:
        - name: logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: state
          hostPath:
            path: /var/lib/klogspan
            type: DirectoryOrCreate
        # The folder of --audit-log-path. RKE2 has /var/lib/rancher/rke2/server/logs, OpenShift
        # /var/log/kube-apiserver, and Talos /var/log/audit/kube, where the file is kube-apiserver.log.
        #audit - { name: audit, hostPath: { path: /var/log/kubernetes/audit, type: DirectoryOrCreate } }
        # - { name: docker, hostPath: { path: /var/lib/docker/containers, type: Directory } }
