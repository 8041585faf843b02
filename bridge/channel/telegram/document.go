package telegram

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

type entity = models.MessageEntity

const (
	bold   = models.MessageEntityTypeBold
	italic = models.MessageEntityTypeItalic
	struck = models.MessageEntityTypeStrikethrough
	code   = models.MessageEntityTypeCode
	pre    = models.MessageEntityTypePre
	link   = models.MessageEntityTypeTextLink
	quote  = models.MessageEntityTypeBlockquote
)

// page is what one message shows. Formatting travels beside the text, so nothing in the text is ever parsed.
type page struct {
	text     string
	entities []entity
	buttons  [][]key
}

// document is formatted text of any length, in the UTF-16 units that Telegram counts.
//
// It keeps Telegram's rules for nesting: code holds and lies in nothing, and a quote or a link holds only styles.
type document struct {
	units    []uint16
	entities []entity

	styles []models.MessageEntityType // in force
	run    []int                      // the entities that more text in these styles extends
	inside bool                       // a quote or a link
}

func width(text string) (units int) {
	for _, c := range text {
		units += utf16.RuneLen(c)
	}
	return units
}

func (d *document) append(text string) {
	for _, c := range text {
		d.units = utf16.AppendRune(d.units, c)
	}
}

// write adds text in the styles that are in force.
func (d *document) write(text string) {
	if text == "" {
		return
	}
	if d.run == nil {
		for _, style := range d.styles {
			d.run = append(d.run, len(d.entities))
			d.entities = append(d.entities, entity{Type: style, Offset: len(d.units)})
		}
	}
	d.append(text)
	for _, i := range d.run {
		d.entities[i].Length = len(d.units) - d.entities[i].Offset
	}
}

func (d *document) styled(style models.MessageEntityType, fill func()) {
	if slices.Contains(d.styles, style) {
		fill()
		return
	}
	d.styles, d.run = append(d.styles, style), nil
	fill()
	d.styles, d.run = d.styles[:len(d.styles)-1], nil
}

// enclose makes an entity of what fill adds. Where Telegram allows none, it adds the text alone.
func (d *document) enclose(e entity, fill func()) {
	if d.inside {
		fill()
		return
	}
	styles := d.styles
	if e.Type == code || e.Type == pre {
		d.styles = nil
	}
	at := len(d.entities)
	e.Offset, d.inside, d.run = len(d.units), true, nil
	fill()
	d.styles, d.inside, d.run = styles, false, nil
	if e.Length = len(d.units) - e.Offset; e.Length > 0 {
		d.entities = slices.Insert(d.entities, at, e)
	}
}

func (d *document) block(text, language string) {
	d.enclose(entity{Type: pre, Language: language}, func() { d.write(strings.TrimRight(text, "\n")) })
}

// gap ends the text with at least n line feeds, unless there is none yet.
func (d *document) gap(n int) {
	for i := len(d.units) - 1; i >= 0 && d.units[i] == '\n'; i-- {
		n--
	}
	if len(d.units) > 0 && n > 0 {
		d.append(strings.Repeat("\n", n))
		d.run = nil
	}
}

// add appends a page.
func (d *document) add(p page) {
	for _, e := range p.entities {
		e.Offset += len(d.units)
		d.entities = append(d.entities, e)
	}
	d.append(p.text)
}

// page returns a stretch of the document, without the line feeds at its ends. An entity that it cuts is kept in part.
func (d *document) page(from, to int) page {
	for from < to && d.units[from] == '\n' {
		from++
	}
	for from < to && d.units[to-1] == '\n' {
		to--
	}
	p := page{text: string(utf16.Decode(d.units[from:to]))}
	for _, e := range d.entities {
		if start, end := max(e.Offset, from), min(e.Offset+e.Length, to); start < end && len(p.entities) < maxEntities {
			e.Offset, e.Length = start-from, end-start
			p.entities = append(p.entities, e)
		}
	}
	return p
}

// cut returns where a page that starts at from should end: within the limits, and at the best break in its second half.
func (d *document) cut(from, limit int) int {
	end, count := min(from+limit, len(d.units)), 0
	for _, e := range d.entities {
		if e.Offset+e.Length > from && e.Offset < end {
			if count++; count > maxEntities {
				end = max(e.Offset, from+2)
				break
			}
		}
	}
	if end >= len(d.units) {
		return len(d.units)
	}
	half := from + (end-from)/2
	for _, e := range d.entities { // code moves to the next page whole, if that wastes little
		if (e.Type == pre || e.Type == code) && e.Offset > half && e.Offset < end && e.Offset+e.Length > end {
			return e.Offset
		}
	}
	lastAfter := func(gap ...uint16) int {
		for i := end; i-len(gap) >= half; i-- {
			if slices.Equal(d.units[i-len(gap):i], gap) {
				return i
			}
		}
		return 0
	}
	if trailing(d.units[end]) {
		end--
	}
	return cmp.Or(lastAfter('\n', '\n'), lastAfter('\n'), lastAfter(' '), end)
}

// trailing reports whether a unit is the second half of a character.
func trailing(unit uint16) bool { return unit&0xFC00 == 0xDC00 }

// split makes pages of a document. Telegram refuses a blank one.
func split(d document) (pages []page) {
	for from := 0; from < len(d.units); {
		to := d.cut(from, maxText)
		if p := d.page(from, to); strings.TrimSpace(p.text) != "" {
			pages = append(pages, p)
		}
		from = to
	}
	return pages
}

// tail returns at most the last n units, and marks a cut.
func (d *document) tail(n int) page {
	from := len(d.units) - n
	if from <= 0 {
		return d.page(0, len(d.units))
	}
	if i := slices.Index(d.units[from:from+n/4], '\n'); i >= 0 {
		from += i
	} else if trailing(d.units[from]) {
		from++
	}
	var marked document
	marked.append("…\n")
	marked.add(d.page(from, len(d.units)))
	return marked.page(0, len(marked.units))
}
