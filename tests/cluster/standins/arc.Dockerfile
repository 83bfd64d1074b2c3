# Serves as actions-runner-controller's runner image and as its dind image.
FROM standin.invalid/busybox:1
COPY arc/ /
