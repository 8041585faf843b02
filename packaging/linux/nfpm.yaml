# The .deb and the .rpm. packaging/dist fills in the variables.
name: linco-tray
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: ${MAINTAINER}
description: ${DESCRIPTION}
recommends: [bubblewrap, ca-certificates, xdg-utils]
rpm:
  buildhost: localhost
scripts:
  postinstall: packaging/linux/after-install.sh
  postremove: packaging/linux/after-remove.sh
contents:
  - {src: "${PROGRAM}", dst: /usr/bin/linco-tray, expand: true, file_info: {mode: 0755}}
  - {src: packaging/linux/system-package, dst: /usr/share/linco-tray/system-package, file_info: &plain {mode: 0644}}
  - {dst: /usr/share/linco-tray, type: dir, file_info: {mode: 0755}}
  - {src: packaging/linux/linco-tray.desktop, dst: /usr/share/applications/linco-tray.desktop, file_info: *plain}
  - {src: packaging/linux/linco-tray.service, dst: /usr/lib/systemd/user/linco-tray.service, file_info: *plain}
  - {src: icons/app.svg, dst: /usr/share/icons/hicolor/scalable/apps/linco-tray.svg, file_info: *plain}
  - {src: icons/app-64.png, dst: /usr/share/icons/hicolor/64x64/apps/linco-tray.png, file_info: *plain}
  - {src: icons/app-256.png, dst: /usr/share/icons/hicolor/256x256/apps/linco-tray.png, file_info: *plain}
