#!/bin/sh
# Gives ssh the login password. Any other question, such as whether to trust a host key, is answered with no.
case $1 in
*[Pp]assword*) printf '%s\n' "$EDGELAB_SSH_PASSWORD" ;;
*) echo no ;;
esac
