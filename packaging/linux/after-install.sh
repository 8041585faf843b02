#!/bin/sh
# The package does not own this name, because npm may have put the real linco-connect there.
[ -e /usr/bin/linco-connect ] || [ -L /usr/bin/linco-connect ] || ln -s linco-tray /usr/bin/linco-connect
