apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "millrace.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # An old worker stops only after a new one has joined the cluster, and has stayed in it for a while.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "millrace.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "millrace.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- $annotations := dict }}
      {{- if .Values.metrics.public }}
      {{- $annotations = dict "prometheus.io/scrape" "true" "prometheus.io/port" "8083" "prometheus.io/scheme" (include "millrace.scheme" .) }}
      {{- end }}
      {{- with mergeOverwrite $annotations (.Values.podAnnotations | default dict) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | default .Release.Name | quote }}
      # A worker never calls Kubernetes. AWS mounts a token of its own for IAM.
      automountServiceAccountToken: false
      # A service named connect would otherwise add CONNECT_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
        {{- with .Values.fsGroup }}
        fsGroup: {{ int64 . }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "millrace.selector" . | nindent 14 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $key }}:
        {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: worker
          image: {{ quote .Values.image }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [worker]
          env:
            {{- include "millrace.env" . | trim | nindent 12 }}
          ports:
            - { name: rest, containerPort: 8083, protocol: TCP }
            - { name: gossip-tcp, containerPort: 7946, protocol: TCP }
            - { name: gossip-udp, containerPort: 7946, protocol: UDP }
          # /health fails while Kafka is down, which a restart would not mend. So it decides only readiness.
          readinessProbe:
            httpGet: { path: /health, port: rest, scheme: {{ include "millrace.scheme" . | upper }} }
            periodSeconds: 5
            timeoutSeconds: 11
          livenessProbe:
            tcpSocket: { port: rest }
          {{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
          # The Service needs a moment to stop sending requests here.
          lifecycle:
            preStop:
              sleep: { seconds: 3 }
          {{- end }}
          {{- $resources := deepCopy (.Values.resources | default dict) }}
          {{- if not .Values.spill.storageClass }}
          {{- $resources = merge $resources (dict "requests" (dict "ephemeral-storage" .Values.spill.size)) }}
          {{- end }}
          resources:
            {{- toYaml $resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: spill, mountPath: /tmp }
            - { name: login, mountPath: /etc/millrace/login, readOnly: true }
            {{- range $i, $name := .Values.secrets }}
            - { name: secret-{{ $i }}, mountPath: "/etc/millrace/secrets/{{ $name }}", readOnly: true }
            {{- end }}
            {{- if .Values.tls.secret }}
            - { name: tls, mountPath: /etc/millrace/tls, readOnly: true }
            - { name: authority, mountPath: /etc/millrace/authority, readOnly: true }
            {{- end }}
            {{- if .Values.kerberos.configMap }}
            - { name: kerberos, mountPath: /etc/millrace/kerberos, readOnly: true }
            {{- end }}
            {{- if .Values.kerberos.keytabSecret }}
            - { name: keytabs, mountPath: /etc/millrace/keytabs, readOnly: true }
            {{- end }}
      volumes:
        - name: spill
          {{- with .Values.spill.storageClass }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote . }}
                resources:
                  requests: { storage: {{ quote $.Values.spill.size }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: login
          projected:
            sources:
              - configMap: { name: {{ .Release.Name }}-login }
              - secret:
                  name: {{ include "millrace.accountsSecret" . | quote }}
                  items: [{ key: accounts, path: accounts }]
        {{- range $i, $name := .Values.secrets }}
        - name: secret-{{ $i }}
          secret: { secretName: {{ quote $name }} }
        {{- end }}
        {{- with .Values.tls.secret }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        - name: authority
          secret:
            secretName: {{ quote . }}
            items: [{ key: ca.crt, path: ca.crt }]
        {{- end }}
        {{- with .Values.kerberos.configMap }}
        - name: kerberos
          configMap: { name: {{ quote . }} }
        {{- end }}
        {{- with .Values.kerberos.keytabSecret }}
        - name: keytabs
          secret: { secretName: {{ quote . }} }
        {{- end }}
