# A Kubernetes Job under jobinit, with no change to its image.
# Way back: remove the volume, the init container and the words up to `--`, and create the Job anew.
apiVersion: batch/v1
kind: Job
metadata:
  name: my-job
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      volumes:
        # An emptyDir on disk would keep cluster-autoscaler from removing the node.
        - {name: jobinit, emptyDir: {medium: Memory}}
      initContainers:
        - name: install-jobinit
          image: registry.example.com/jobinit:0.1.0
          args: [--install, /install/jobinit]
          volumeMounts:
            - {name: jobinit, mountPath: /install}
          # What a quota and restricted PodSecurity ask of every container.
          resources:
            limits: {cpu: 100m, memory: 32Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - name: job
          image: registry.example.com/my-job:1
          command:
            - /jobinit/jobinit
            - --
            - sh
            - -c
            - echo "started by $(cat /proc/1/comm)"
          volumeMounts:
            - {name: jobinit, mountPath: /jobinit, readOnly: true}
