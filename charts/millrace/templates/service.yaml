apiVersion: v1
kind: Service
metadata:
  {{- include "millrace.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "millrace.selector" . | nindent 4 }}
  ports:
    - { name: rest, port: 8083, targetPort: rest, appProtocol: {{ include "millrace.scheme" . }} }
