#!/bin/sh
# Starts the self-repair at each boot.

folder "$WANTS"
made "$WANTS/$UNIT"
ln -s "../$UNIT" "$WANTS/$UNIT"
systemctl start "$UNIT"
