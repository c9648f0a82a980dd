{{- if not .Values.serviceAccount.name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "millrace.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- else if .Values.serviceAccount.annotations }}
{{- fail "serviceAccount.annotations is for the account that the chart creates; remove it, or serviceAccount.name" }}
{{- end }}
