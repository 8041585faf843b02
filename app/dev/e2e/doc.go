// Package e2e holds the tests that use the real program from outside: through a chat, a panel and the command line.
package e2e
