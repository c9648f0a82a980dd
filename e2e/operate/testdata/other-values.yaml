# The values that the guide does not show.
imagePullPolicy: Always
imagePullSecrets: [{ name: registry-login }]
groupId: old
config: { millrace.log.format: null }
login: { secret: accounts }
tls: { secret: certificate, certificateName: connect.example.com }
serviceAccount: { name: default }
metrics: { public: true, podMonitor: { enabled: true, labels: { release: prometheus } } }
resources: { limits: { cpu: 2 } }
spill: { size: 20Gi, storageClass: fast }
terminationGracePeriodSeconds: 120
fsGroup: null
env: [{ name: AWS_REGION, value: us-east-1 }]
podAnnotations: { team: data }
podLabels: { team: data }
nodeSelector: { pool: data }
tolerations: [{ key: pool, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: kubernetes.io/arch, operator: In, values: [amd64] }] }]
