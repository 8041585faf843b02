package desktop

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GNOME and Plasma draw their own widgets, so these methods find text by reading the screen, as a person does.
// What is scrolled out of sight, or appears only under the pointer, is not found.

type word struct {
	text string
	box  image.Rectangle
}

// capture returns the screen as a PGM file, which ends with one byte for each pixel.
func (r *Rig) capture() ([]byte, error) {
	return r.command("import", "-silent", "-window", "root", "-depth", "8", "pgm:-").Output()
}

// pixels returns those of a part of a capture.
func pixels(shot []byte, part image.Rectangle) (found []byte) {
	screen := shot[len(shot)-width*height:]
	for y := part.Min.Y; y < part.Max.Y; y++ {
		found = append(found, screen[y*width:][part.Min.X:part.Max.X]...)
	}
	return found
}

// read returns the lines of text in a capture, which it enlarges first.
func (r *Rig) read(shot []byte, zoom int) (lines [][]word, err error) {
	if _, err := exec.LookPath("tesseract"); err != nil {
		return nil, Missing{"tesseract", "tesseract-ocr"}
	}
	args := []string{"pgm:-", "-resize", fmt.Sprint(zoom*100, "%"), "-depth", "8"}
	if r.dark {
		args = append(args, "-negate")
	}
	args = append(args, "-level", "35%,72%") // black on white, without the frames of buttons and menus
	enlarge := r.command("convert", append(args, "pgm:-")...)
	enlarge.Stdin = bytes.NewReader(shot)
	if shot, err = enlarge.Output(); err != nil {
		return nil, err
	}
	ocr := r.command("tesseract", "-", "-", "--psm", "11", "tsv") // 11 is for scattered text
	ocr.Stdin, ocr.Env = bytes.NewReader(shot), append(ocr.Env, "OMP_THREAD_LIMIT=1")
	table, err := ocr.Output()
	for row := range strings.Lines(string(table)) {
		switch f := strings.Split(strings.TrimSuffix(row, "\n"), "\t"); f[0] {
		case "4":
			lines = append(lines, nil)
		case "5":
			n := func(i int) int { n, _ := strconv.Atoi(f[i]); return n / zoom }
			lines[len(lines)-1] = append(lines[len(lines)-1], word{f[11], image.Rect(n(6), n(7), n(6)+n(8), n(7)+n(9))})
		}
	}
	return lines, err
}

// places finds these words in a row, and returns where the first of them is each time.
func places(lines [][]word, text string) (found []image.Rectangle) {
	want := strings.Fields(text)
	for _, line := range lines {
		for i := 0; i+len(want) <= len(line); i++ {
			if slices.EqualFunc(line[i:i+len(want)], want, func(w word, text string) bool { return w.text == text }) {
				found = append(found, line[i].box)
			}
		}
	}
	return found
}

// find reads the screen until pick returns a place on it that stays as it is.
func (r *Rig) find(text string, pick func(lines [][]word) []image.Rectangle) (at image.Point, err error) {
	zoom := 3
	err = r.untilSeen(func() error {
		// GNOME leaves a banner up, with the others queued behind it, while nobody touches the computer.
		if _, err := r.xdotool("mousemove_relative 1 0 mousemove_relative -- -1 0"); err != nil {
			return err
		}
		zoom = 5 - zoom // a word that is misread at one size is read at the other
		shot, err := r.capture()
		if err != nil {
			return err
		}
		lines, err := r.read(shot, zoom)
		if err != nil {
			return err
		}
		found := pick(lines)
		if len(found) == 0 {
			return fmt.Errorf("the screen does not show %q, but %v", text, lines)
		}
		// Reading takes seconds, and GNOME brings a menu up to date only after it has opened it.
		time.Sleep(reaction)
		if later, err := r.capture(); err != nil || !bytes.Equal(pixels(shot, found[0]), pixels(later, found[0])) {
			return errors.Join(fmt.Errorf("%q does not stay in its place", text), err)
		}
		at = found[0].Min.Add(found[0].Max).Div(2)
		return nil
	})
	return at, err
}

// untilSeen is until, with a picture of the screen if it fails.
func (r *Rig) untilSeen(try func() error) error {
	if err := until(try); err != nil {
		return errors.Join(err, r.Shoot("failure"))
	}
	return nil
}

// WaitText waits until the screen shows these words.
func (r *Rig) WaitText(text string) error {
	_, err := r.find(text, func(lines [][]word) []image.Rectangle { return places(lines, text) })
	return err
}

// ClickText waits until the screen shows these words, and clicks them with the pointer.
func (r *Rig) ClickText(text string) error {
	return r.clickText(text, func(lines [][]word) []image.Rectangle { return places(lines, text) })
}

// ClickTextBeside is ClickText for an entry above or below another, when a notification has the same words.
func (r *Rig) ClickTextBeside(text, neighbour string) error {
	return r.clickText(text, func(lines [][]word) []image.Rectangle {
		others := places(lines, neighbour)
		return slices.DeleteFunc(places(lines, text), func(box image.Rectangle) bool {
			return len(others) == 0 || box.Overlaps(others[0]) || !box.Min.Sub(others[0].Min).In(image.Rect(-15, -90, 15, 90))
		})
	})
}

func (r *Rig) clickText(text string, pick func(lines [][]word) []image.Rectangle) error {
	at, err := r.find(text, pick)
	if err != nil {
		return err
	}
	return r.clickAt(at)
}

func (r *Rig) clickAt(at image.Point) error {
	// A menu wants to see the pointer move over an entry before it takes a click.
	_, err := r.xdotool("mousemove", at.X-1, at.Y, "mousemove", at.X, at.Y, "click 1")
	return err
}

// ClickIcon finds the app's icon on a shell's panel by its main colour, and clicks it.
func (r *Rig) ClickIcon() error {
	panels := []image.Rectangle{image.Rect(width/2, 0, width, 30), image.Rect(width/2, height-44, width, height)}
	return r.untilSeen(func() error {
		icon, err := r.Icon()
		if err != nil {
			return err
		}
		main := mainColour(icon)
		near := func(a, b uint8) bool { return max(a, b)-min(a, b) < 20 } // GNOME dims it a little
		match := func(c color.RGBA) bool { return near(c.R, main.R) && near(c.G, main.G) && near(c.B, main.B) }
		for _, panel := range panels {
			if at, err := r.locateIn(panel, match); err == nil {
				return r.clickAt(panel.Min.Add(at))
			}
		}
		return errors.New("no panel shows the icon")
	})
}

func mainColour(icon *image.NRGBA) (main color.RGBA) {
	counts := map[color.RGBA]int{}
	for p := range slices.Chunk(icon.Pix, 4) {
		if c := (color.RGBA{R: p[0], G: p[1], B: p[2], A: p[3]}); c.A == 255 {
			if counts[c]++; counts[c] > counts[main] {
				main = c
			}
		}
	}
	return main
}
