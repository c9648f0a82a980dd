{{/*
The worker's settings are variables, not a file in a ConfigMap. So they belong to the pod: a change rolls the workers, and
the old pods keep their old settings if the new ones do not start.
*/}}
{{- define "millrace.env" -}}
{{- $group := .Values.groupId | default (printf "%s-%s" .Release.Namespace .Release.Name) }}
{{- $settings := dict "bootstrap.servers" .Values.bootstrapServers "group.id" $group }}
{{- range $kind, $suffix := dict "config" "configs" "offset" "offsets" "status" "status" }}
  {{- $_ := set $settings (printf "%s.storage.topic" $kind) (printf "%s-%s" $group $suffix) }}
  {{- $_ := set $settings (printf "%s.storage.replication.factor" $kind) $.Values.replicationFactor }}
{{- end }}
{{- range $key, $value := .Values.kafkaConfig }}
  {{- range $prefix := list "" "producer." "consumer." }}
    {{- $_ := set $settings (print $prefix ($key | trim | lower)) $value }}
  {{- end }}
{{- end }}
{{- range $key, $value := .Values.config }}
  {{- $_ := set $settings ($key | trim | lower) $value }}
{{- end }}

{{- $fixed := include "millrace.fixedSettings" . | fromYaml }}
{{- range $key, $value := $settings }}
  {{- if or (hasKey $fixed $key) (has $key (list "rest.advertised.host.name" "rest.advertised.port")) }}
    {{- fail (printf "the chart sets %s itself; remove it, and use the values login, tls, secrets and metrics" $key) }}
  {{- end }}
  {{- include "millrace.refuseSecret" (list $key (toString $value)) }}
{{- end }}
{{- range $key, $value := $fixed }}
  {{- $_ := set $settings $key $value }}
{{- end }}

{{- range $key, $value := $settings }}
  {{- if not (kindIs "invalid" $value) }}
    {{- /* toString would write a large number with an exponent. */}}
    {{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
    {{- /* Kubernetes would expand $(NAME), and shorten $$. */}}
    {{- if regexMatch `\$[$(]` $text }}{{ $text = replace "$" "$$" $text }}{{ end }}
- name: {{ $key | replace "_" "__" | replace "-" "___" | replace "." "_" | upper | printf "CONNECT_%s" | quote }}
  value: {{ quote $text }}
  {{- end }}
{{- end }}
- name: CONNECT_REST_ADVERTISED_HOST_NAME
  valueFrom:
    fieldRef: { fieldPath: status.podIP }
{{- if .Values.tls.secret }}
{{- /* With these two, the commands that kubectl exec runs reach the API. */}}
- { name: SSL_CERT_DIR, value: /etc/millrace/authority }
- { name: MILLRACE_URL, value: "https://{{ include "millrace.host" . }}:8083" }
{{- end }}
{{- if .Values.kerberos.configMap }}
- { name: KRB5_CONFIG, value: /etc/millrace/kerberos/krb5.conf }
{{- end }}
{{- range .Values.env }}
  {{- if hasPrefix "CONNECT_" .name }}{{ fail (printf "%s is a worker setting; move it from env to config" .name) }}{{ end }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* No value can replace these, so the API always needs a login, and a placeholder reads only the listed Secrets. */}}
{{- define "millrace.fixedSettings" -}}
listeners: {{ include "millrace.scheme" . }}://:8083
millrace.gossip.port: 7946
rest.extension.classes: org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension
java.security.auth.login.config: /etc/millrace/login/rest.jaas
millrace.rest.readonly.users: {{ join "," .Values.login.readOnlyUsers | quote }}
millrace.rest.public.metrics: {{ .Values.metrics.public }}
config.providers: dir,file
config.providers.dir.class: org.apache.kafka.common.config.provider.DirectoryConfigProvider
config.providers.dir.param.allowed.paths: /etc/millrace/secrets
config.providers.file.class: org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.file.param.allowed.paths: /etc/millrace/secrets
{{- if .Values.tls.secret }}
listeners.https.ssl.keystore.location: /etc/millrace/tls
listeners.https.ssl.truststore.location: /etc/millrace/authority/ca.crt
millrace.rest.certificate.name: {{ include "millrace.host" . | quote }}
{{- end }}
{{- end }}

{{/* Whoever may list pods can read their variables. It takes a key and its value. */}}
{{- define "millrace.refuseSecret" -}}
{{- $key := first . }}
{{- $literal := regexReplaceAll `\$\{(dir|file):[^}]*\}` (last .) "" | trim }}
{{- $isSecret := and (regexMatch `(password|secret|token|keystore\.key|user\.info)$` $key) (not (has $literal (list "" "<nil>"))) }}
{{- $holdsSecret := regexMatch `(?i)(password|secret|token|secretaccesskey)"?\s*=\s*["']?[^"';\s]|://[^/@\s]*:[^/@\s]+@` $literal }}
{{- if or $isSecret $holdsSecret }}
  {{- fail (printf "%s holds a secret; put it in a Secret, list that under secrets, and write ${dir:/etc/millrace/secrets/NAME:KEY}" $key) }}
{{- end }}
{{- end }}
