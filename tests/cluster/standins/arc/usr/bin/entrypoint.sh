#!/bin/sh
# A registered runner that TERM ends at once. Its one job waits for the test to create
# /runner/finish, and then needs an answer from the sidecar.
cp /usr/bin/config.sh /runner/
touch /runner/.runner /runner/busy
echo "job started"
until [ -e /runner/finish ]; do sleep 0.1; done
echo "job finished: $(wget -qO- http://127.0.0.1:2375/ping)"
rm /runner/busy
exec sleep 600
