//go:build !windows

package cli

func attachConsole() {}

func showUnseen(string) {}
