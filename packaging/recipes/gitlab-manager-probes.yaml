# A strategic patch for the runner manager's Deployment: jobinit as its init and as its probes.
# The container's name below must be the one in your Deployment.
# Apply:    kubectl patch deployment gitlab-runner --patch-file gitlab-manager-probes.yaml
# Way back: kubectl rollout undo deployment gitlab-runner
spec:
  template:
    spec:
      volumes:
        - {name: jobinit, emptyDir: {}}
      initContainers:
        - name: install-jobinit
          image: registry.example.com/jobinit:0.1.0
          args: [--install, /install/jobinit]
          volumeMounts:
            - {name: jobinit, mountPath: /install}
      containers:
        - name: gitlab-runner
          # One file under two names: the container's command stays as the chart wrote it.
          volumeMounts:
            - {name: jobinit, subPath: jobinit, mountPath: /usr/bin/dumb-init}
            - {name: jobinit, subPath: jobinit, mountPath: /usr/bin/jobinit}
          livenessProbe:
            exec:
              command: [/usr/bin/jobinit, --probe, --match, gitlab-runner, --match, register-the-runner]
          readinessProbe:
            exec:
              command: [/usr/bin/jobinit, --probe, --match, gitlab-runner run]
