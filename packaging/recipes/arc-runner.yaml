# A RunnerDeployment of actions-runner-controller whose dind sidecar outlives the runner. The
# controller adds the images, dockerd's arguments, and the volume /runner to both containers.
# Way back: kubectl apply your previous RunnerDeployment.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: runners
spec:
  replicas: 1
  template:
    spec:
      repository: OWNER/REPOSITORY
      terminationGracePeriodSeconds: 120
      env:
        # How long entrypoint.sh lets a job run before it cancels it: 30 s less than the grace period.
        - {name: RUNNER_GRACEFUL_STOP_TIMEOUT, value: "90"}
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
        - name: runner
          command:
            - /jobinit/jobinit
            # entrypoint.sh deregisters and waits by itself. TERM to its group would cancel the job.
            - --single-child
            - --
            - entrypoint.sh
          volumeMounts:
            - {name: jobinit, mountPath: /jobinit}
        - name: docker
          command:
            - /jobinit/jobinit
            # It ends the hold in time if the file below stays. It is 15 s less than the grace period,
            # since the controller's own preStop hook may use up that much before TERM is sent.
            - --grace=105s
            # What outlives dockerd does not hold the pod.
            - --linger=5s
            # This file exists from the runner's registration until it has stopped.
            - --hold-while=/runner/.runner
            - --
            - dockerd-entrypoint.sh
          volumeMounts:
            - {name: jobinit, mountPath: /jobinit}
