#!/bin/sh
# Installs the built program from a source tree or an unpacked archive.
# Usage: [PREFIX=DIR] [DESTDIR=DIR] install.sh [--uninstall]
set -eu
top=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
prefix=${PREFIX:-$HOME/.local}
case $prefix in
  /*) ;;
  [~]/*) prefix=$HOME/${prefix#??} ;; # not every shell expands it in PREFIX=~/x
  *) prefix=$PWD/$prefix ;;
esac
to=${DESTDIR:-}$prefix
alias=$to/bin/linco-connect
entry=$to/share/applications/linco-tray.desktop
unit=$to/share/systemd/user/linco-tray.service
icons=$to/share/icons/hicolor
app='libexec/Linco Tray.app'

case ${1:-} in
  '') ;;
  --uninstall)
    [ "$(readlink "$alias")" != linco-tray ] || rm "$alias"
    rm -f "$to/bin/linco-tray" "$entry" "$unit" "$icons"/*/apps/linco-tray.png "$icons/scalable/apps/linco-tray.svg"
    rm -rf "${to:?}/$app"
    echo "Removed linco-tray from $prefix. Your settings and chats are kept."
    exit
    ;;
  *)
    echo "Usage: [PREFIX=DIR] $0 [--uninstall]" >&2
    exit 2
    ;;
esac

# put MODE FILE writes its input to the file in one step, so that a running copy is not disturbed.
put() {
  mkdir -p "$(dirname "$2")"
  cat >"$2.new"
  chmod "$1" "$2.new"
  mv -f "$2.new" "$2"
}

if [ "$(uname)" = Darwin ]; then
  mkdir -p "$to/libexec"
  rm -rf "${to:?}/$app"
  cp -R "$top/bin/Linco Tray.app" "$to/$app"
  # A script, because a program that is started through a link does not find its app.
  quoted=$(printf '%s\n' "$prefix/$app" | sed "s/'/'\\\\''/g")
  printf '%s\n' '#!/bin/sh' "exec '$quoted/Contents/MacOS/linco-tray' \"\$@\"" | put 755 "$to/bin/linco-tray"
else
  put 755 "$to/bin/linco-tray" <"$top/bin/linco-tray"
fi
if [ ! -e "$alias" ] && [ ! -L "$alias" ]; then
  ln -s linco-tray "$alias"
elif [ "$(readlink "$alias")" != linco-tray ]; then
  echo "$alias belongs to something else, and was left alone. Write linco-tray where instructions say linco-connect."
fi

if [ "$(uname)" = Linux ]; then
  put 644 "$icons/scalable/apps/linco-tray.svg" <"$top/icons/app.svg"
  for size in 64 256; do
    put 644 "$icons/${size}x$size/apps/linco-tray.png" <"$top/icons/app-$size.png"
  done
  case $prefix in
    *[\"\'\`\$%\\\&\|=]* | *[[:cntrl:]]*)
      echo "There is no menu entry or systemd unit, because $prefix has a character that is special in them. Choose another PREFIX to get them."
      ;;
    *)
      sed "s|/usr/bin/|$prefix/bin/|" "$top/packaging/linux/linco-tray.desktop" | put 644 "$entry"
      sed "s|/usr/bin/|$prefix/bin/|" "$top/packaging/linux/linco-tray.service" | put 644 "$unit"
      ;;
  esac
fi

echo "Installed $prefix/bin/linco-tray."
case :$PATH: in
  *:"$prefix/bin":*) ;;
  *) echo "Add $prefix/bin to your PATH to call it by name." ;;
esac
