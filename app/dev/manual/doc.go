// Package manual holds the tests that keep the manual true to the code.
package manual
