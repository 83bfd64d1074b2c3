#!/bin/sh
# A daemon that answers on a port, and that TERM ends at once.
echo "docker answered" >/tmp/ping
echo "docker started"
exec httpd -f -p 127.0.0.1:2375 -h /tmp
