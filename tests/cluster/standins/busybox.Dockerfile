FROM scratch
COPY busybox/ /
ENV PATH=/usr/bin:/bin
