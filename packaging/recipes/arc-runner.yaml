# An actions-runner-controller runner whose dind sidecar outlives it. The controller adds the
# volume /runner to both containers, and RUNNER_TOKEN to the runner.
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
      volumes:
        - {name: jobinit, emptyDir: {}}
      initContainers:
        - name: install-jobinit
          image: registry.example.com/jobinit:0.1.0
          args: [--install, /install/jobinit]
          volumeMounts:
            - {name: jobinit, mountPath: /install}
      containers:
        - name: runner
          command:
            - /jobinit/jobinit
            - --grace=120s
            # Removal is refused while a job runs, so the loop also waits for the job.
            - --pre-stop=until /runner/config.sh remove --token "$RUNNER_TOKEN"; do sleep 1; done
            - --
            - entrypoint.sh
          volumeMounts:
            - {name: jobinit, mountPath: /jobinit}
        - name: docker
          command:
            - /jobinit/jobinit
            # The controller's own preStop hook may use up 15 s before TERM is sent.
            - --grace=105s
            # The runner keeps this file for as long as it is registered.
            - --hold-while=/runner/.runner
            - --
            - dockerd-entrypoint.sh
          volumeMounts:
            - {name: jobinit, mountPath: /jobinit}
