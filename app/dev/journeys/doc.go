// Package journeys holds one suite of what people do in a chat, which runs over every channel against the real
// program and the real Claude Code, and the ways in which they first connect one.
package journeys
