apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-login
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "millrace.selector" . | nindent 4 }}
data:
  rest.jaas: |
    KafkaConnect {
      org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="/etc/millrace/login/accounts";
    };
