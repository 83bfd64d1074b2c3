# A job's image that is built on one such as nginx's or php-fpm's.
FROM standin.invalid/debian:1
STOPSIGNAL SIGQUIT
