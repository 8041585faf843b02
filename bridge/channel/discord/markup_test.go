package discord

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	dc "linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/render"
)

func TestMarkup(t *testing.T) {
	for markdown, want := range map[string]string{
		"**bold** *italic* `a_b` ~~gone~~":       "**bold** *italic* `a_b` ~~gone~~",
		"**use `x` now**":                        "**use** `x` **now**",
		"shop/__init__.py ||x|| :smile: <@4201>": `shop/\_\_init\_\_.py \|\|x\|\| \:smile\: \<@4201>`,
		"[docs](https://example.invalid/a_b)":    "docs (<https://example.invalid/a_b>)",
		"See https://example.invalid/a_b.":       "See <https://example.invalid/a_b>.",
		"```go\na_b := *c\n```":                  "```go\na_b := *c\n```",
		"```ansi\nx\n```":                        "```\nx\n```",
		"````\n```\n*x*\n````":                   "\\`\\`\\`\n\\*x\\*",
		"> one\n> two":                           "> one\n> two",
	} {
		need.Equal(t, markup(render.Markdown(markdown)), want)
	}
}

func TestNoCharacterIsLostAndEveryPartFits(t *testing.T) {
	pieces := strings.Split("*,**,_,__,~,~~,`,``,```,||,\\,<,>,> ,# ,-# ,- ,1. ,[,],(,),:,:a_b:,<@1>,<t:1>,@here,https://example.invalid/a_b,word,h,提醒,😀, , ,\n,\n\n", ",")
	dice, limit := rand.New(rand.NewPCG(1, 2)), (&bot{api: new(api)}).Traits().Text
	for i := range 1500 {
		var written strings.Builder
		for range map[bool]int{true: 2000, false: 14}[i%300 == 0] {
			written.WriteString(pieces[dice.IntN(len(pieces))])
		}
		for _, text := range []render.Text{render.Markdown(written.String()), render.Literal(written.String())} {
			for _, part := range limit.Split(text) {
				content, want := markup(part), part.Plain
				for _, s := range slices.Backward(part.Spans) {
					if s.Style == render.Link && part.Plain[s.Start:s.End] != s.URL {
						want = want[:s.End] + " (" + s.URL + ")" + want[s.End:]
					}
				}
				if got := dc.Shown(content); strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") || render.Units(content) > 2000 {
					t.Fatalf("%q\nis sent as %q\nand shows as %q", want, content, got)
				}
			}
		}
	}
}
