# Values for the gha-runner-scale-set Helm chart: an evicted runner finishes its job first.
# Helm replaces a list as a whole, so merge these lists into the ones that you have.
# Way back: helm rollback RELEASE
template:
  spec:
    # Above your longest job. An idle runner does not wait for it.
    terminationGracePeriodSeconds: 3600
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
        image: ghcr.io/actions/actions-runner:latest
        command:
          - /jobinit/jobinit
          # The same as the grace period. It ends the hold in time, so that a longer job is cancelled, not killed.
          - --grace=3600s
          # What a job has left running does not hold the pod for an hour.
          - --linger=5s
          # run.sh cancels the job on TERM, so hold that while the job's worker lives. The runner then
          # exits by itself, which also ends the last sleep.
          - |-
            --pre-stop=busy() { grep -qsx Runner.Worker /proc/[0-9]*/comm; }
            if busy; then while busy; do sleep 1; done; sleep 10; fi
          - --
          - /home/runner/run.sh
        volumeMounts:
          - {name: jobinit, mountPath: /jobinit, readOnly: true}
