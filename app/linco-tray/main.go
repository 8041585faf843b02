// Command linco-tray bridges a remote chat to the coding agents on this computer.
package main

import (
	"os"

	"linco-tray/app/cli"
)

func main() { os.Exit(cli.Main()) }
