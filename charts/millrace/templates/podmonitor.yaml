{{- if .Values.metrics.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "millrace.selector" . | fromYaml) (.Values.metrics.podMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "millrace.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: rest
      scheme: {{ include "millrace.scheme" . }}
      # The alert rules know a cluster by a job that starts with millrace.
      relabelings:
        - { action: replace, targetLabel: job, replacement: "millrace/{{ .Release.Namespace }}/{{ .Release.Name }}" }
      {{- with .Values.tls.secret }}
      tlsConfig:
        serverName: {{ include "millrace.host" $ | quote }}
        ca:
          secret: { name: {{ quote . }}, key: ca.crt }
      {{- end }}
      {{- if not .Values.metrics.public }}
      {{- $login := required "Prometheus needs a login; set metrics.podMonitor.loginSecret, or metrics.public" .Values.metrics.podMonitor.loginSecret }}
      basicAuth:
        username: { name: {{ quote $login }}, key: username }
        password: { name: {{ quote $login }}, key: password }
      {{- end }}
{{- end }}
