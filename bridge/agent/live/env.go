package live

import (
	"cmp"
	"slices"
	"strings"
)

// Getenv reads a variable from a command's environment, where the last entry wins.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// DirectLoopback keeps a program from sending its calls to this computer through the user's proxy.
func DirectLoopback(env []string) []string {
	hosts := cmp.Or(Getenv(env, "NO_PROXY"), Getenv(env, "no_proxy"))
	if hosts == "*" {
		return env
	}
	hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
	return append(env, "NO_PROXY="+hosts, "no_proxy="+hosts)
}
