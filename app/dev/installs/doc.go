// Package installs holds the slow tests of what `make dist` and `make install` give people: each is installed outside
// the source tree, in a clean home, and updated from a real registry on loopback. The Windows build runs under wine.
package installs
