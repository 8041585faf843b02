#!/bin/sh
# Lays out the macOS app around a program, and signs it ad hoc. Notification Centre gives buttons only to a signed app.
# Usage: bundle.sh PROGRAM VERSION FOLDER, which makes "FOLDER/Linco Tray.app"
set -eu
top=$(CDPATH='' cd "$(dirname "$0")/../.." && pwd)
program=$1
numbers=${2%%-*} # Apple allows no suffix
work=$(mktemp -d "$3/.bundle.XXXXXX")
trap 'rm -rf "$work"' EXIT
app="$work/Linco Tray.app"

mkdir -p "$app/Contents/MacOS" "$app/Contents/Resources" "$work/app.iconset"
cp "$program" "$app/Contents/MacOS/linco-tray"
sed "s/@VERSION@/$numbers/" "$top/packaging/macos/Info.plist" >"$app/Contents/Info.plist"
for icon in 64:32x32@2x 256:256x256 512:512x512 1024:512x512@2x; do
  cp "$top/icons/app-${icon%:*}.png" "$work/app.iconset/icon_${icon#*:}.png"
done
iconutil --convert icns --output "$app/Contents/Resources/app.icns" "$work/app.iconset"
codesign --force --sign - "$app"

# Replaced whole, because macOS kills a signed program that is overwritten in place.
rm -rf "$3/Linco Tray.app"
mv "$app" "$3/"
