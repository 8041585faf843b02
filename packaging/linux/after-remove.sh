#!/bin/sh
# This also runs in an upgrade, when the program is still there.
if [ ! -e /usr/bin/linco-tray ] && [ "$(readlink /usr/bin/linco-connect)" = linco-tray ]; then
  rm /usr/bin/linco-connect
fi
