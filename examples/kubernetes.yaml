# Three workers, without Helm. Build the image from the Dockerfile, push it to your registry, and name it and your brokers below.
#
#   kubectl create secret generic millrace --from-literal=mysql-password=…
#   kubectl create secret generic millrace-accounts --from-literal=accounts='admin=…'
#   kubectl apply -f kubernetes.yaml
#
# The REST API wants a login from those accounts, one user=password a line. Only /health and /metrics are open.
# A connector then says "database.password": "${dir:/etc/millrace/secrets:mysql-password}".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: millrace
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: millrace }
  template:
    metadata:
      labels: { app: millrace }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8083" }
    spec:
      automountServiceAccountToken: false
      # A service named connect would otherwise add CONNECT_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: millrace }
      containers:
        - name: worker
          image: millrace:dev
          env:
            - { name: CONNECT_BOOTSTRAP_SERVERS, value: "kafka:9092" }
            - { name: CONNECT_GROUP_ID, value: millrace }
            - { name: CONNECT_CONFIG_STORAGE_TOPIC, value: millrace-configs }
            - { name: CONNECT_CONFIG_STORAGE_REPLICATION_FACTOR, value: "3" }
            - { name: CONNECT_OFFSET_STORAGE_TOPIC, value: millrace-offsets }
            - { name: CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR, value: "3" }
            - { name: CONNECT_STATUS_STORAGE_TOPIC, value: millrace-status }
            - { name: CONNECT_STATUS_STORAGE_REPLICATION_FACTOR, value: "3" }
            - { name: CONNECT_KEY_CONVERTER, value: org.apache.kafka.connect.json.JsonConverter }
            - { name: CONNECT_VALUE_CONVERTER, value: org.apache.kafka.connect.json.JsonConverter }
            - { name: CONNECT_OFFSET_FLUSH_INTERVAL_MS, value: "5000" }
            - { name: CONNECT_SCHEDULED_REBALANCE_MAX_DELAY_MS, value: "0" }
            - { name: CONNECT_TASK_SHUTDOWN_GRACEFUL_TIMEOUT_MS, value: "20000" }
            - { name: CONNECT_CONFIG_PROVIDERS, value: dir }
            - { name: CONNECT_CONFIG_PROVIDERS_DIR_CLASS, value: org.apache.kafka.common.config.provider.DirectoryConfigProvider }
            - { name: CONNECT_CONFIG_PROVIDERS_DIR_PARAM_ALLOWED_PATHS, value: /etc/millrace/secrets }
            - { name: CONNECT_REST_EXTENSION_CLASSES, value: org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension }
            - { name: CONNECT_JAVA_SECURITY_AUTH_LOGIN_CONFIG, value: /etc/millrace/login/rest.jaas }
            - { name: CONNECT_MILLRACE_REST_PUBLIC_METRICS, value: "true" }
            - { name: CONNECT_MILLRACE_GOSSIP_PORT, value: "7946" }
            - { name: CONNECT_MILLRACE_LOG_FORMAT, value: json }
            - name: CONNECT_REST_ADVERTISED_HOST_NAME
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          ports:
            - { name: rest, containerPort: 8083 }
            - { name: gossip-tcp, containerPort: 7946 }
            - { name: gossip-udp, containerPort: 7946, protocol: UDP }
          # /health fails while Kafka is down, which a restart would not mend. So it decides only readiness.
          readinessProbe:
            httpGet: { path: /health, port: rest }
            periodSeconds: 5
            timeoutSeconds: 11
          livenessProbe:
            tcpSocket: { port: rest }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 768Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /etc/millrace/secrets, readOnly: true }
            # The accounts lie outside the provider's allowed.paths, so that no connector can read them.
            - { name: login, mountPath: /etc/millrace/login, readOnly: true }
            - { name: spill, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: millrace, optional: true }
        - name: login
          projected:
            sources:
              - configMap: { name: millrace-login }
              - secret: { name: millrace-accounts }
        - name: spill
          emptyDir: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: millrace-login
data:
  rest.jaas: |
    KafkaConnect {
      org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="/etc/millrace/login/accounts";
    };
---
apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  selector: { app: millrace }
  ports:
    - { name: rest, port: 8083, targetPort: rest }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: millrace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: millrace }
