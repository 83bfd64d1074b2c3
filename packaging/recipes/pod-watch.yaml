# Logs a line for each pod that ends in this namespace: kubectl apply -n NAMESPACE -f pod-watch.yaml
# Way back: kubectl delete -n NAMESPACE -f pod-watch.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pod-watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pod-watch
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # Optional: only an event says that a pod never started for want of a volume or a network.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pod-watch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pod-watch}
subjects:
  - {kind: ServiceAccount, name: pod-watch}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pod-watch
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pod-watch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pod-watch}
    spec:
      serviceAccountName: pod-watch
      nodeSelector: {kubernetes.io/arch: amd64}
      containers:
        - name: watch
          image: registry.example.com/kubectl-jobinit:0.1.0
          # Add --output=json to total the stops, as docs/plugin.md shows.
          args: [watch]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
