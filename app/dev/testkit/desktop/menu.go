package desktop

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"
)

// Item is a visible menu entry, with its label as a panel shows it. Separators are left out.
type Item struct {
	ID               int32
	Label            string
	Enabled, Checked bool
	Items            []Item
}

// Find follows a path. Each step is a whole label or, failing that, a part of one.
func (it Item) Find(path ...string) (Item, bool) {
	for _, step := range path {
		i := it.index(step)
		if i < 0 {
			return Item{}, false
		}
		it = it.Items[i]
	}
	return it, true
}

func (it Item) index(step string) int {
	if i := slices.IndexFunc(it.Items, func(c Item) bool { return c.Label == step }); i >= 0 {
		return i
	}
	return slices.IndexFunc(it.Items, func(c Item) bool { return strings.Contains(c.Label, step) })
}

// String lists the entries below it, indented, with [x] before those that are checked.
func (it Item) String() string {
	var b strings.Builder
	for _, child := range it.Items {
		if child.Checked {
			b.WriteString("[x] ")
		}
		b.WriteString(child.Label + "\n")
		for line := range strings.Lines(child.String()) {
			b.WriteString("  " + line)
		}
	}
	return b.String()
}

const menuPath = "/StatusNotifierItem/menu"

func (r *Rig) app(path dbus.ObjectPath) (dbus.BusObject, error) {
	var names []string
	if err := r.conn.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names); err != nil {
		return nil, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "org.kde.StatusNotifierItem-") {
			return r.conn.Object(name, path), nil
		}
	}
	return nil, errors.New("no program offers a tray icon")
}

type layout struct {
	ID         int32
	Properties map[string]dbus.Variant
	Children   []dbus.Variant
}

func (l layout) item() (Item, error) {
	label, _ := l.Properties["label"].Value().(string)
	it := Item{
		ID:      l.ID,
		Label:   strings.NewReplacer("__", "_", "_", "").Replace(label),
		Enabled: l.Properties["enabled"].Value() != false,
		Checked: fmt.Sprint(l.Properties["toggle-state"].Value()) == "1",
	}
	for _, variant := range l.Children {
		var child layout
		if err := variant.Store(&child); err != nil {
			return it, err
		}
		if child.Properties["visible"].Value() == false || child.Properties["type"].Value() == "separator" {
			continue
		}
		entry, err := child.item()
		if err != nil {
			return it, err
		}
		it.Items = append(it.Items, entry)
	}
	return it, nil
}

// Menu reads the app's menu as it is now. It needs no panel.
func (r *Rig) Menu() (Item, error) {
	app, err := r.app(menuPath)
	if err != nil {
		return Item{}, err
	}
	var root layout
	for range 2 { // systray's first answer has one level only
		var revision uint32
		root = layout{}
		if err := app.Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{}).Store(&revision, &root); err != nil {
			return Item{}, err
		}
	}
	return root.item()
}

// WaitItem waits for an entry; see Item.Find for the path.
func (r *Rig) WaitItem(path ...string) (Item, error) {
	return r.waitItem(path, func(Item) bool { return true })
}

func (r *Rig) waitItem(path []string, ready func(Item) bool) (found Item, err error) {
	err = until(func() error {
		menu, err := r.Menu()
		if err != nil {
			return err
		}
		var ok bool
		if found, ok = menu.Find(path...); !ok || !ready(found) {
			return fmt.Errorf("no usable %q in the menu:\n%s", path, menu)
		}
		return nil
	})
	return found, err
}

// Click waits for an enabled entry, and sends the event that a panel sends for a click on it.
func (r *Rig) Click(path ...string) error {
	last := int32(-1)
	it, err := r.waitItem(path, func(it Item) bool {
		settled := it.ID == last // systray drops a click on an entry that is still being added
		last = it.ID
		return settled && it.Enabled
	})
	if err != nil {
		return err
	}
	return r.ClickID(it.ID)
}

// ClickID clicks an entry whether or not it still exists, as a panel that is behind would.
func (r *Rig) ClickID(id int32) error {
	app, err := r.app(menuPath)
	if err != nil {
		return err
	}
	return app.Call("com.canonical.dbusmenu.Event", 0, id, "clicked", dbus.MakeVariant(""), uint32(0)).Err
}

// WaitIcon waits until the panel has taken the app's icon.
func (r *Rig) WaitIcon() error {
	return until(func() error {
		var items []string
		err := r.conn.Object(panelName, "/StatusNotifierWatcher").StoreProperty(panelName+".RegisteredStatusNotifierItems", &items)
		if err == nil && len(items) == 0 {
			err = errors.New("the panel has no icon")
		}
		return err
	})
}

// Icon is the picture that the app offers now.
func (r *Rig) Icon() (*image.NRGBA, error) {
	app, err := r.app("/StatusNotifierItem")
	if err != nil {
		return nil, err
	}
	var sizes []struct {
		Width, Height int32
		ARGB          []byte
	}
	if err := app.StoreProperty("org.kde.StatusNotifierItem.IconPixmap", &sizes); err != nil {
		return nil, err
	}
	if len(sizes) == 0 {
		return nil, errors.New("the icon is empty")
	}
	icon := &image.NRGBA{Stride: 4 * int(sizes[0].Width), Rect: image.Rect(0, 0, int(sizes[0].Width), int(sizes[0].Height))}
	for p := range slices.Chunk(sizes[0].ARGB, 4) {
		icon.Pix = append(icon.Pix, p[1], p[2], p[3], p[0])
	}
	return icon, nil
}
