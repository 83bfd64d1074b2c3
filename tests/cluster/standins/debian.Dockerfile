FROM scratch
COPY debian/ /
COPY tini-static trainer /usr/bin/
ENV PATH=/usr/bin:/bin
