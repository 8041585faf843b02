package desktop

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The screen is a small laptop's.
const width, height = 1280, 800

// Shoot saves the screen if LINCO_SCREENSHOTS names a folder, for a person to look at.
func (r *Rig) Shoot(name string) error {
	dir := os.Getenv("LINCO_SCREENSHOTS")
	if dir == "" {
		return nil
	}
	time.Sleep(time.Second) // nothing says when painting is done
	return r.Screenshot(filepath.Join(dir, name+".png"))
}

// Screenshot writes the whole screen to a PNG file.
func (r *Rig) Screenshot(path string) error {
	return r.command("import", "-silent", "-window", "root", "png:"+path).Run()
}

func (r *Rig) xdotool(args ...any) (string, error) {
	out, err := r.command("xdotool", strings.Fields(fmt.Sprintln(args...))...).Output()
	if err != nil {
		err = fmt.Errorf("xdotool %v: %w", args, err)
	}
	return string(out), err
}

// windows lists a program's visible windows, oldest first.
func (r *Rig) windows(class string) []int {
	out, _ := r.xdotool("search --onlyvisible --maxdepth 1 --classname", class) // fails when there are none
	var ids []int
	for field := range strings.FieldsSeq(out) {
		id, _ := strconv.Atoi(field)
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// border is the grey around a notification's nth button. The greys differ too little to see,
// and let Press find a button whatever the font and the text.
func border(n int) color.RGBA { return color.RGBA{R: 171, G: 177, B: 183 + uint8(n), A: 255} }

func buttonStyle() string {
	var css string
	for n := range 8 {
		c := border(n)
		css += fmt.Sprintf("#XfceNotifyWindow button:nth-child(%d) { border: 1px solid rgb(%d,%d,%d); }\n", n+1, c.R, c.G, c.B)
	}
	return css
}

// reaction is how long Press waits before it clicks. The tray ignores a click that comes sooner than anyone could read,
// after a notification has come or gone.
const reaction = 600 * time.Millisecond

// Press waits for a notification with text in its title or body, clicks one of its buttons with the pointer,
// and waits until the daemon has reported that. It needs the Xfce daemon.
func (r *Rig) Press(text, button string) error {
	n, err := r.WaitNotification(text)
	if err != nil {
		return err
	}
	nth := slices.Index(n.Buttons, button)
	if nth < 0 {
		return fmt.Errorf("no button %q among %q", button, n.Buttons)
	}
	time.Sleep(reaction)
	same := func(other Notification) bool { return other.Shown.Equal(n.Shown) }

	// One click only: a second could land on the next notification.
	err = until(func() error {
		open, windows := r.OpenNotifications(), r.windows("xfce4-notifyd")
		i := slices.IndexFunc(open, same)
		if i < 0 || len(windows) != len(open) {
			return fmt.Errorf("%d windows show %+v", len(windows), open)
		}
		at, err := r.locate(windows[i], border(nth))
		if err != nil {
			return err
		}
		if !slices.Equal(windows, r.windows("xfce4-notifyd")) || len(open) != len(r.OpenNotifications()) {
			return errors.New("the notifications keep changing")
		}
		_, err = r.xdotool("mousemove --window", windows[i], at.X, at.Y, "click 1 mousemove 640 790")
		return err
	})
	if err != nil {
		return err
	}
	return until(func() error {
		all := r.Notifications()
		if pressed := all[slices.IndexFunc(all, same)].Pressed; pressed != button {
			return fmt.Errorf("clicked %q, but the daemon reported %q", button, pressed)
		}
		return nil
	})
}

// locate returns the middle of the pixels of one colour in a window.
func (r *Rig) locate(window int, want color.RGBA) (image.Point, error) {
	// With a window that has gone, import would wait for someone to pick another. So crop the screen instead.
	out, err := r.xdotool("getwindowgeometry --shell", window)
	if err != nil {
		return image.Point{}, err
	}
	var x, y, w, h int
	if _, err := fmt.Sscanf(out, "WINDOW=%d\nX=%d\nY=%d\nWIDTH=%d\nHEIGHT=%d", &window, &x, &y, &w, &h); err != nil {
		return image.Point{}, err
	}
	return r.locateIn(image.Rect(x, y, x+w, y+h), func(c color.RGBA) bool { return c == want })
}

// locateIn returns the middle of the pixels that match, from the corner of an area of the screen.
func (r *Rig) locateIn(area image.Rectangle, match func(color.RGBA) bool) (image.Point, error) {
	w, h := area.Dx(), area.Dy()
	shot, err := r.command("import", "-silent", "-window", "root", "-crop", fmt.Sprintf("%dx%d+%d+%d", w, h, area.Min.X, area.Min.Y), "png24:-").Output()
	if err != nil {
		return image.Point{}, err
	}
	picture, err := png.Decode(bytes.NewReader(shot))
	if err != nil {
		return image.Point{}, err
	}
	var box image.Rectangle
	for y := range h {
		for x := range w {
			if match(color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)) {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	if box.Dx() < 10 || box.Dy() < 10 {
		return image.Point{}, errors.New("it is not drawn")
	}
	return box.Min.Add(box.Max).Div(2), nil
}

// The panel runs its tray in a program of this name, which also owns the menu's windows.
const trayClass = "wrapper"

// OpenMenu opens the menu on the panel with the pointer, and walks down a path with the keyboard,
// opening each submenu on it. The menu must be closed, and must not change meanwhile.
func (r *Rig) OpenMenu(path ...string) error {
	if _, err := r.WaitItem(path...); err != nil {
		return err
	}
	if err := r.WaitIcon(); err != nil {
		return err
	}
	// A busy panel can miss a click or a key. Neither chooses anything, so it is safe to start again.
	return until(func() error {
		if err := r.seen.panelIsCurrent(); err != nil {
			return err
		}
		err := r.walk(path)
		if err != nil {
			err = errors.Join(err, r.CloseMenu())
		}
		return err
	})
}

func (r *Rig) walk(path []string) error {
	it, err := r.Menu()
	if err != nil {
		return err
	}
	send := func(input string, menus int) error {
		if _, err := r.xdotool(input); err != nil {
			return err
		}
		return within(5*time.Second, func() error { return r.menusOpen(menus) })
	}
	menus := 1
	if err := send("mousemove 16 16 click 1", menus); err != nil {
		return err
	}
	for _, step := range path {
		i := it.index(step)
		if i < 0 {
			return fmt.Errorf("%q has left the menu", step)
		}
		keys := "key Home"
		for _, above := range it.Items[:i] {
			if above.Enabled {
				keys += " Down"
			}
		}
		if it = it.Items[i]; len(it.Items) > 0 {
			keys, menus = keys+" Right", menus+1
		}
		if err := send(keys, menus); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) menusOpen(want int) error {
	if got := len(r.windows(trayClass)); got != want {
		return fmt.Errorf("%d menus are open, not %d", got, want)
	}
	return nil
}

// Choose is Click through the panel itself: OpenMenu, and then Enter.
func (r *Rig) Choose(path ...string) error {
	if err := r.OpenMenu(path...); err != nil {
		return err
	}
	if _, err := r.xdotool("key Return"); err != nil {
		return err
	}
	return until(func() error { return r.menusOpen(0) })
}

// CloseMenu closes what OpenMenu opened.
func (r *Rig) CloseMenu() error {
	return until(func() error {
		_, err := r.xdotool("key Escape")
		return errors.Join(err, r.menusOpen(0))
	})
}
