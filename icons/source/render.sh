#!/bin/sh
# Renders every picture in icons/ from its SVG. Needs rsvg-convert (package librsvg2-bin) and ImageMagick.
set -eu
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

ico() { # SVG, ICO, sizes
	svg=$1 out=$2
	shift 2
	for size; do rsvg-convert -w "$size" "$svg" >"$tmp/$(printf %03d "$size").png"; done
	convert "$tmp"/*.png "$out"
	rm "$tmp"/*.png
}

for state in idle working waiting yolo offline; do
	svg=source/$state.svg
	# On Linux systray garbles half-transparent pixels. The panel smooths the edge as it scales down.
	rsvg-convert -w 64 "$svg" | convert - -channel A -threshold 50% +channel -background black -alpha background -strip "png32:status/$state.png"
	rsvg-convert -w 32 -b black -s source/template.css "$svg" | convert - -alpha off -background black -alpha shape -strip "png32:status/$state-template.png"
	ico "$svg" "status/$state.ico" 16 24 32 48
done

for size in 64 256 512 1024; do rsvg-convert -w "$size" app.svg >"app-$size.png"; done
ico app.svg app.ico 16 24 32 48 256
