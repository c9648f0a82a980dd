{{- define "millrace.selector" -}}
app.kubernetes.io/name: millrace
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "millrace.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "millrace.selector" . | nindent 2 }}
{{- end }}

{{- define "millrace.accountsSecret" -}}
{{ .Values.login.secret | default (printf "%s-accounts" .Release.Name) }}
{{- end }}

{{- define "millrace.scheme" -}}
{{ if .Values.tls.secret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "millrace.host" -}}
{{ .Values.tls.certificateName | default (printf "%s.%s.svc" .Release.Name .Release.Namespace) }}
{{- end }}
