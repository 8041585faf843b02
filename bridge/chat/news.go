package chat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const (
	maxNews = 20
	// maxListed bounds the requests that a reply lists; /status and the computer show the rest as these are answered.
	maxListed = 20
)

// Tell gives the chat a piece of news: now if its channel can start a message, otherwise with its next reply.
func (c *Chat) Tell(text string) {
	c.mu.Lock()
	var t *Turn
	if text != "" && c.port != nil && c.port.info.Push {
		t = c.unprompted()
	}
	c.mu.Unlock()
	if t != nil {
		t.finish(event.End{Reason: event.Completed, Text: text})
	} else if text != "" {
		c.addNews(text)
	}
}

func (c *Chat) addNews(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.news = append(c.news[max(0, len(c.news)+1-maxNews):], news{text: text, at: time.Now()})
}

type news struct {
	text string
	at   time.Time
}

// news returns what could not be told before this turn's message came. It is told only once.
func (t *Turn) news() string {
	c := t.chat
	c.mu.Lock()
	defer c.mu.Unlock()
	var texts []string
	c.news = slices.DeleteFunc(c.news, func(n news) bool {
		if n.at.After(t.came) {
			return false
		}
		texts = append(texts, n.text)
		return true
	})
	return paragraphs(texts...)
}

// Recap adds the news and the open requests to the outcome.
func (t *Turn) Recap() {
	t.Note(t.news())
	if t.port.showsAll() { // elsewhere every outcome lists them
		t.Note(t.chat.openRequests())
	}
}

// openRequests lists the chat's open requests with their codes. It is empty if there are none.
func (c *Chat) openRequests() string {
	return list(slices.DeleteFunc(c.hub.broker.Requests(), func(r approval.Request) bool { return r.Chat != c.id }))
}

// showsAll reports whether a channel keeps each request in view, also one that comes between two messages.
func (p *port) showsAll() bool { return p.info.Buttons && p.info.Push }

// reminder repeats the open requests to any other channel.
func (c *Chat) reminder(p *port) string {
	if p.showsAll() {
		return ""
	}
	return c.openRequests()
}

func list(requests []approval.Request) string {
	var items []string
	for _, r := range requests[:min(len(requests), maxListed)] {
		r = r.ForRemote()
		items = append(items, Show(r, fmt.Sprintf("%.1500s", r.Body())))
	}
	if more := len(requests) - maxListed; more > 0 {
		items = append(items, fmt.Sprintf("%d more are open behind these.", more))
	}
	return paragraphs(items...)
}

// Show words an open request in Markdown. If body is only the start of its Body, it says how to get the rest.
func Show(r approval.Request, body string) string {
	head, more := fmt.Sprintf("Open request **%s**: %s", r.ID, Code(r.Title())), ""
	if warning := r.Warning(); warning != "" {
		head += "\nWarning: " + Code(warning)
	}
	if body != r.Body() {
		more = fmt.Sprintf("This is shortened: `/show %s` gives all of it.\n", r.ID)
	}
	return head + "\n" + Block(body) + "\n" + more + r.HowToAnswer()
}

func verdict(r approval.Request, a approval.Answer) string {
	r = r.ForRemote()
	return fmt.Sprintf("Request %s (%s) was %s.", r.ID, Code(fmt.Sprintf("%.100s", r.Title()+": "+r.Subject())), a.Verdict.Past())
}

// Code shows outside text as inline code in Markdown, whatever it holds.
func Code(text string) string {
	text = strings.Join(strings.Split(approval.Visible(text), "\n"), " ")
	if fence := approval.Fence(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// Block shows outside text as a block of code in Markdown, whatever it holds.
func Block(text string) string {
	fence := approval.Fence(text, 3)
	return fence + "\n" + approval.Visible(text) + "\n" + fence
}
