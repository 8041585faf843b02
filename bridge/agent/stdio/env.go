package stdio

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Environ is the environment that the program gets, whether or not it is installed.
func (p Program) Environ(ctx context.Context) []string { return p.withOwnEnv(p.Runner.Environ(ctx)) }

func (p Program) withOwnEnv(env []string) []string {
	for name, value := range p.Env {
		env = append(env, name+"="+value)
	}
	return env
}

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
