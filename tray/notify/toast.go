package notify

import (
	"html"
	"strconv"
	"strings"
)

// toastXML is a popup in the Windows toast schema. A click on its body reports its serial number, and answers nothing.
func toastXML(p *popup) string {
	var b strings.Builder
	b.WriteString(`<toast launch="` + strconv.Itoa(p.serial) + `"`)
	if p.waits {
		b.WriteString(` scenario="reminder"`) // stays on the screen
	}
	b.WriteString(`><visual><binding template="ToastGeneric"><text>` + html.EscapeString(p.Title) + `</text><text>` +
		html.EscapeString(p.Body) + `</text></binding></visual>`)
	if p.silent {
		b.WriteString(`<audio silent="true"/>`)
	}
	b.WriteString(`<actions>`)
	for n, button := range p.Buttons {
		b.WriteString(`<action activationType="foreground" content="` + html.EscapeString(button.Label) + `" arguments="` + p.action(n) + `"/>`)
	}
	b.WriteString(`</actions></toast>`)
	return b.String()
}
