package proc

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
)

// markVariable names the tree that a process belongs to.
const markVariable = "LINCO_TRAY_TREE"

// StartedByApp reports whether this process descends from one that a Runner started.
func StartedByApp() bool { return os.Getenv(markVariable) != "" }

// shortSecret is the length below which a secret turns up in other values by chance, so only a whole value counts.
const shortSecret = 6

// Hide adds secret values, as after a reload. Earlier ones stay hidden: a replaced secret may still be valid.
func (r *Runner) Hide(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range secrets {
		if !slices.Contains(r.hide, s) {
			r.hide = append(r.hide, s)
		}
	}
}

// Environ returns the environment of the user's terminal, less our secrets. If ctx ends before the shell has
// answered, it returns what is known by then.
func (r *Runner) Environ(ctx context.Context) []string {
	_ = r.awaitShell(ctx)
	return r.scrubbed(r.bestEnv())
}

// scrubbed returns a copy of env that is fit for a child, which is never nil.
func (r *Runner) scrubbed(env []string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return scrub(env, append(secretValues(r.env), r.hide...))
}

func secretValues(env []string) (values []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); secretName(name) {
			values = append(values, value)
		}
	}
	return values
}

// scrub drops our own variables and those that hold a secret, or the value of one of our secret variables.
func scrub(env, secrets []string) []string {
	secrets = append(secretValues(env), secrets...)
	kept := make([]string, 0, len(env))
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		holds := func(s string) bool {
			return s != "" && (value == s || len(s) >= shortSecret && strings.Contains(value, s))
		}
		if !privateName(name) && !slices.ContainsFunc(secrets, holds) {
			kept = append(kept, entry)
		}
	}
	return kept
}

func secretName(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "LINCO_") &&
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "_KEY", "PASSWORD"}, func(s string) bool { return strings.HasSuffix(name, s) })
}

func privateName(name string) bool {
	name = strings.ToUpper(name)
	// With CLAUDECODE set, Claude Code takes itself to be nested in another session.
	return secretName(name) || name == "CLAUDECODE" || name == markVariable ||
		strings.HasPrefix(name, "LINCO_") && strings.HasSuffix(name, "APP_ID")
}

func isVariable(entry, name string) bool {
	got, _, _ := strings.Cut(entry, "=")
	return got == name || runtime.GOOS == "windows" && strings.EqualFold(got, name)
}

// getenv reads a variable as a child would: the last one wins.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if isVariable(entry, name) {
			_, value, _ := strings.Cut(entry, "=")
			return value
		}
	}
	return ""
}

func setenv(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return isVariable(entry, name) })
	return append(env, name+"="+value)
}
