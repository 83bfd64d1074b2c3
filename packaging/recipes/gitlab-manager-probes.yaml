# A strategic patch for the runner manager's Deployment: jobinit as its init and in its probes.
# The container's name below must be the one in your Deployment.
# Apply:    kubectl patch deployment gitlab-runner --patch-file gitlab-manager-probes.yaml
# Way back: kubectl rollout undo deployment gitlab-runner
spec:
  template:
    spec:
      volumes:
        # An emptyDir on disk would keep cluster-autoscaler from removing the node.
        - {name: jobinit, emptyDir: {medium: Memory}}
      initContainers:
        - name: install-jobinit
          image: registry.example.com/jobinit:0.1.0
          args: [--install, /install/jobinit]
          volumeMounts:
            - {name: jobinit, mountPath: /install}
          resources:
            requests: {cpu: 100m, memory: 32Mi}
            limits: {cpu: 100m, memory: 32Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gitlab-runner
          # One file under two names: the container's command stays as the chart wrote it.
          volumeMounts:
            - {name: jobinit, subPath: jobinit, mountPath: /usr/bin/dumb-init}
            - {name: jobinit, subPath: jobinit, mountPath: /usr/bin/jobinit}
          # "gitlab-runner" alone would also match any process that names /home/gitlab-runner.
          livenessProbe:
            exec:
              # The chart's own check follows, for its `gitlab-runner verify`.
              command:
                - /bin/sh
                - -c
                - >-
                  /usr/bin/jobinit --probe --match 'gitlab-runner run' --match register-the-runner
                  && exec /bin/bash /configmaps/check-live
            timeoutSeconds: 10
          readinessProbe:
            exec:
              command: [/usr/bin/jobinit, --probe, --match, gitlab-runner run]
