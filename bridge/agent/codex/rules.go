package codex

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/danger"
)

const (
	maxJudged    = 100 // simple commands in one script
	judgeTimeout = 15 * time.Second
)

// folderRules are those of a folder that is not trusted. Codex loads all of a folder's rules or none, so it
// gets none, and its own checker tells us what they forbid or want asked. They can only compute.
type folderRules struct {
	program stdio.Program
	flags   []string // that name the files
}

// ruling is what the rules make of a script. If why is set and it is not forbidden, a person decides.
type ruling struct {
	forbidden bool
	why       string
}

func (f *folderRules) find(layers gjson.Result) {
	for _, folder := range wire.Strings(layers.Get(`#(name.type=="project")#.name.dotCodexFolder`)) {
		files, _ := os.ReadDir(filepath.Join(folder, "rules"))
		for _, file := range files {
			if file.Type().IsRegular() && filepath.Ext(file.Name()) == ".rules" {
				f.flags = append(f.flags, "--rules", filepath.Join(folder, "rules", file.Name()))
			}
		}
	}
}

func (f *folderRules) judge(ctx context.Context, script string) (r ruling) {
	if len(f.flags) == 0 {
		return r
	}
	unsure := ruling{why: "This could not be checked against the rules in the project's .codex/rules."}
	commands, err := danger.Simple(script)
	if err != nil || len(commands) > maxJudged {
		return unsure
	}
	ctx, cancel := context.WithTimeout(ctx, judgeTimeout)
	defer cancel()
	for _, words := range commands {
		out, err := f.program.Output(ctx, slices.Concat([]string{"execpolicy", "check", "--resolve-host-executables"}, f.flags, []string{"--"}, words)...)
		if err != nil {
			return unsure
		}
		decision := gjson.GetBytes(out, "decision").Str
		because := gjson.GetBytes(out, `matchedRules.#(prefixRuleMatch.decision=="`+decision+`").prefixRuleMatch.justification`).Str
		switch decision {
		case "forbidden":
			return ruling{true, strings.TrimSpace("The project's rules forbid this. " + because)}
		case "prompt":
			r.why = strings.TrimSpace("The project's rules want a person to approve this. " + because)
		}
	}
	return r
}
