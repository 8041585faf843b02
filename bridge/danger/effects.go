package danger

import (
	"path"
	"slices"
	"strings"
)

// effects judges what a Unix program does by itself.
func (s *scan) effects(name string, args []string) {
	first := ""
	if rest := skipOptions(args, ""); len(rest) > 0 {
		first = strings.ToLower(rest[0])
	}
	family, _, _ := strings.Cut(name, ".") // mkfs.ext4
	switch family {
	case "rm", "grm":
		s.addIf(hasFlag(args, "rR", "recursive") || slices.ContainsFunc(args, unknownOption), deletes)
	case "rimraf":
		s.add(deletes)
	case "rsync":
		s.addIf(slices.ContainsFunc(args, func(a string) bool { return strings.HasPrefix(a, "--del") }), deletes)
	case "git":
		s.git(args)
	case "curl", "wget", "fetch", "aria2c", "nc", "ncat", "iwr", "irm", "invoke-webrequest", "invoke-restmethod":
		s.downloads = true
		if s.fetched == nil {
			s.fetched = map[string]bool{}
		}
		for _, arg := range args {
			s.fetched[base(arg)] = true
		}
	case "dd":
		s.addIf(slices.ContainsFunc(args, func(a string) bool { return strings.HasPrefix(a, "of=") && isDisk(a[3:]) }), writesDisk)
	case "tee", "cp", "mv", "truncate":
		s.addIf(slices.ContainsFunc(args, isDisk), writesDisk)
	case "mkfs", "mke2fs", "mkswap", "wipefs", "blkdiscard", "fdisk", "sfdisk", "cfdisk", "gdisk", "sgdisk", "parted":
		s.addIf(!anyOf(args, "-l --list") || !strings.HasSuffix(name, "disk") && name != "parted", writesDisk)
	case "diskutil":
		s.addIf(strings.Contains(first, "erase") || oneOf(first, "partitiondisk zerodisk randomdisk reformat"), writesDisk)
	case "shred", "srm":
		s.add(shreds)
	case "chmod":
		s.addIf(opensMode(first), opensUp)
	case "shutdown", "reboot", "halt", "poweroff", "killall5":
		s.add(haltsSystem)
	case "systemctl":
		s.addIf(oneOf(first, "poweroff reboot halt kexec"), haltsSystem)
	case "kill":
		s.addIf(len(args) > 1 && slices.Contains(args[1:], "-1"), haltsSystem)
	case "crontab":
		s.addIf(!anyOf(args, "-l"), altersOS)
	case "security":
		s.addIf(oneOf(first, "find-generic-password find-internet-password dump-keychain export"), secrets)
	case "gh":
		s.addIf(first == "auth" && anyOf(args, "token --show-token"), secrets)
	}
}

// isRelease reports whether a command puts a package, an image or a release where others get it, or removes one there.
func isRelease(name string, args []string) bool {
	switch name = strings.TrimRight(name, "0123456789."); {
	case anyOf(args, "--dry-run --help"):
		return false
	case oneOf(name, "npm pnpm yarn bun deno jsr lerna changeset cargo poetry uv pdm hatch flit vsce dart flutter gradle gradlew"):
		return anyOf(args, "publish unpublish yank")
	case oneOf(name, "docker podman helm gem nuget dotnet"):
		return anyOf(args, "push --push yank")
	case oneOf(name, "gh glab"):
		return anyOf(args, "release") && anyOf(args, "create upload delete") || anyOf(args, "repo") && anyOf(args, "delete")
	}
	return (name == "twine" || name == "python" && anyOf(args, "twine")) && anyOf(args, "upload") || oneOf(name, "mvn mvnw") && anyOf(args, "deploy")
}

func unknownOption(arg string) bool {
	return strings.HasPrefix(arg, "-") && strings.Contains(arg, unknown) || strings.HasPrefix(arg, "{-")
}

// gitOptions are those before the verb that take a value.
const gitOptions = "-C -c --git-dir --work-tree --namespace"

func (s *scan) git(args []string) {
	args = skipOptions(args, gitOptions)
	if len(args) == 0 {
		return
	}
	verb, args := args[0], args[1:]
	switch verb {
	case "push":
		forced := slices.ContainsFunc(args, func(a string) bool {
			return strings.HasPrefix(a, "+") || strings.HasPrefix(a, ":") || strings.HasPrefix(a, "--force")
		})
		s.addIf(forced || hasFlag(args, "fd", "delete") || hasFlag(args, "", "mirror") || hasFlag(args, "", "prune"), forcePush)
	case "reset":
		s.addIf(hasFlag(args, "", "hard"), discards)
	case "clean":
		s.addIf(!anyOf(args, "-n -nd -dn -ndx -nx -fdn -fn -xdn -dxn --dry-run"), discards)
	case "checkout", "switch":
		s.addIf(hasFlag(args, "f", "force") || anyOf(args, ". ./ :/ --discard-changes"), discards)
	case "restore":
		s.addIf(anyOf(args, ". ./ :/") && (!hasFlag(args, "S", "staged") || hasFlag(args, "W", "worktree")), discards)
	case "branch":
		s.addIf(hasFlag(args, "D", "") || hasFlag(args, "d", "delete") && hasFlag(args, "f", "force"), discards)
	case "stash":
		s.addIf(len(args) > 0 && args[0] == "clear", discards)
	case "reflog":
		s.addIf(len(args) > 0 && args[0] == "expire", discards)
	case "filter-branch", "filter-repo":
		s.add(discards)
	case "credential":
		s.add(secrets)
	}
}

// opensMode reports whether a chmod mode lets others write, or sets the set-user-id bit.
func opensMode(mode string) bool {
	if mode != "" && strings.Trim(mode, "01234567") == "" {
		mode = "000" + mode
		return (mode[len(mode)-1]-'0')&2 != 0 || (mode[len(mode)-4]-'0')&4 != 0
	}
	for clause := range strings.SplitSeq(mode, ",") {
		if i := strings.IndexAny(clause, "+="); i >= 0 {
			who, what := clause[:i], clause[i:]
			if strings.ContainsAny(who, "ao") && strings.Contains(what, "w") || who != "g" && strings.Contains(what, "s") {
				return true
			}
		}
	}
	return false
}

func isDisk(file string) bool {
	file = strings.ToLower(file)
	if strings.HasPrefix(file, `\\.\physicaldrive`) {
		return true
	}
	device, ok := strings.CutPrefix(path.Clean(file), "/dev/")
	return ok && slices.ContainsFunc(strings.Fields("sd hd vd xvd nvme mmcblk disk rdisk mapper/ md dm- loop mem "+unknown),
		func(kind string) bool { return strings.HasPrefix(device, kind) })
}
