package icons

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

var all = []Status{Idle, Working, Waiting, Yolo, Offline}

// opacity lists each pixel's alpha.
func opacity(t *testing.T, data []byte) (alphas []byte) {
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for pix := picture.(*image.NRGBA).Pix; len(pix) > 0; pix = pix[4:] {
		alphas = append(alphas, pix[3])
	}
	return alphas
}

func TestEachSystemGetsItsFormat(t *testing.T) {
	for _, s := range all {
		if alphas := opacity(t, s.PNG()); bytes.Count(alphas, []byte{0})+bytes.Count(alphas, []byte{255}) != len(alphas) {
			t.Errorf("%s has half-transparent pixels", s)
		}
		if !bytes.HasPrefix(s.ICO(), []byte{0, 0, 1, 0}) {
			t.Errorf("%s is no ICO", s)
		}
	}
}

func TestStatesDifferWithoutColour(t *testing.T) {
	for i, a := range all {
		for _, b := range all[:i] {
			first, second, differing := opacity(t, a.Template()), opacity(t, b.Template()), 0
			for p := range first {
				if first[p] > 127 != (second[p] > 127) {
					differing++
				}
			}
			if differing < len(first)/20 {
				t.Errorf("%s and %s differ in only %d pixels", a, b, differing)
			}
		}
	}
}
