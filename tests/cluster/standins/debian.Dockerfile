FROM scratch
COPY debian/ /
COPY tini-static /usr/bin/
ENV PATH=/usr/bin:/bin
