# Every ten minutes, frees the runner pods that a vanished node has left in Terminating.
# Try `kubectl jobinit release -n ci` first: it lists them, and what their removal skips.
# For the runners in namespace ci: sed s/NAMESPACE/ci/ pod-release.yaml | kubectl apply -n ci -f -
# Way back: the same, with delete for apply.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pod-release
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pod-release
rules:
  # RBAC cannot narrow a patch to finalizers, so let no job's pod run under this account.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pod-release
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pod-release}
subjects:
  - {kind: ServiceAccount, name: pod-release}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pod-release-NAMESPACE
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pod-release-NAMESPACE
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-release-NAMESPACE}
subjects:
  - {kind: ServiceAccount, name: pod-release, namespace: NAMESPACE}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: pod-release
spec:
  schedule: "*/10 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 300
      template:
        spec:
          serviceAccountName: pod-release
          restartPolicy: Never
          nodeSelector: {kubernetes.io/arch: amd64}
          containers:
            - name: release
              image: registry.example.com/kubectl-jobinit:0.1.0
              args: [release, --older-than=5m, --yes]
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {cpu: 500m, memory: 128Mi}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
