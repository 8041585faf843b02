// Package terminal runs an agent as a person does, in a terminal.
package terminal
