//go:build unix

package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"linco-tray/bridge/approval"
)

func newBoundary(t testing.TB) boundary {
	home, err := filepath.EvalSymlinks(t.TempDir())
	p := boundary{home: home, project: filepath.Join(home, "shop")}
	if err := errors.Join(err, os.MkdirAll(p.project+"/sub/deep", 0o700), os.Mkdir(p.project+"/.git", 0o700), os.Mkdir(home+"/other", 0o700),
		os.Symlink(home+"/other", p.project+"/link")); err != nil {
		t.Fatal(err)
	}
	return p
}

// eachWrapping judges a command as it is, and as agents and their tools wrap it.
func eachWrapping(t *testing.T, p boundary, commands []string, right func(approval.Request) bool) {
	t.Helper()
	for _, command := range commands {
		quoted, err := syntax.Quote(command, syntax.LangBash)
		if err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{command, "/bin/bash -lc " + quoted, "eval " + quoted, "env A=1 timeout 5 nohup sh -c " + quoted + " &", "sh <<'END'\n" + command + "\nEND"} {
			r := approval.Request{Command: command}
			if p.locate(&r); !right(r) {
				t.Errorf("%s\n\treaches %q, unbounded %t", command, r.Paths, r.Unbounded)
				break
			}
		}
	}
}

func TestCommandsThatNameAPathOutside(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`touch ../x`, `echo a >>~/x`, `echo a >"$HOME/x"`, `touch ${HOME}/x`, `touch .\./x`, `touch link/../x`, `sudo -u me tee ~/x`, `cd .. && touch x`,
		`cd; touch x`, `cd sub && touch ../../x`, `(cd sub && make); touch ../x`, `cd missing; touch ../x`, `touch "$PWD/../x"`, `for f in a ../x; do touch $f; done`,
		`dd if=a of=../x`, `go build -o=../x`, `cc -o../x a.c`, `touch {a,../x}`, `curl -d @../x localhost`, `docker run -v ~/x:/data image`, `OUT=../x make`,
		`docker run --mount type=bind,src=../x,dst=/data image`, `find . -exec cp {} ../x \;`, `ls | xargs -I{} cp {} ~/x`, `python3 -c 'open("../x", "w")'`,
		`trap 'rm ../x' EXIT`, `echo "$(cat ../x)"`, `echo ~/x | xargs cat`, `grep -e a ~/x`, `sed -i.bak s/a/b/ ~/x`,
	}, func(r approval.Request) bool { return slices.Contains(r.Paths, p.home+"/x") })
	eachWrapping(t, p, []string{`ls /`, `ls ~`, `make -C ..`, `touch link/x`, `ls ~root`, `touch /tmp/$x`, `cat /e*/hosts`, `~/bin/deploy.sh`, `mkdir /no-such-top`},
		func(r approval.Request) bool { return len(r.Paths) > 0 })
}

func TestCommandsWhoseReachIsUnknown(t *testing.T) {
	eachWrapping(t, newBoundary(t), []string{
		`rm "$FILE"`, `echo a >"$OUT"`, `cat "$XDG_CONFIG_HOME/a"`, `cd "$(cat where)" && make`, `cp a $(go env GOPATH)`, `sed -i s/a/b/ $f`, `cat list | xargs rm`,
		`d=..; touch $d/x`, `touch "${PWD%/*}/x"`, `npm install -g a`, `pip install --user a`, `git config --global a b`, `go install ./cmd/a`, `brew install a`, `ssh host ls`,
	}, func(r approval.Request) bool { return r.Unbounded })
}

func TestEverydayCommandsStayInTheProject(t *testing.T) {
	eachWrapping(t, newBoundary(t), []string{
		`go test ./... 2>&1 | tail -20`, "git commit -m \"$(cat <<'E'\nMove ../a to /etc, and $HOME/b\nE\n)\"", `git commit -m "/etc is read"`,
		`gh pr create --title "$T" --body "$(cat notes.md)"`, `git diff HEAD~1 main..topic`, `git push origin "$(git branch --show-current)"`, `cd sub && make`,
		`docker run -v $PWD/sub:/sub image`, `for f in *.c; do cc -c "$f"; done`, `PATH=/usr/local/bin:$PATH CC=/bin/sh make -j"$(nproc)"`, `/usr/bin/env go vet`,
		`kill $(cat pid)`, `echo "$A/$B: $?"`, `grep -rn /etc/hosts . 2>/dev/null`, `curl -s 'http://localhost:8080/api/users'`, `sed -i '/home/d' a`,
		`ls | cut -d/ -f1 | cut -d / -f1 | tr / _`, `awk -F/ '{print $1,$2}' a`, `head -c 8 /dev/urandom`, `diff <(ls) <(ls sub)`, `rm -rf node_modules`,
		"cat >a.sh <<'E'\nrm ~/x $y\nE", `npm test -- --grep /api/users`, `npm install`, `pip install -r requirements.txt`, `echo /bin >>.gitignore`,
	}, func(r approval.Request) bool { return len(r.Paths) == 0 && !r.Unbounded })
}

func TestACommandIsJudgedWhereItRuns(t *testing.T) {
	p := newBoundary(t)
	for dir, want := range map[string]int{"": 1, "sub": 0, p.project + "/sub": 0, "~/other": 1} {
		r := approval.Request{Command: "touch ../x", Dir: dir}
		if p.locate(&r); len(r.Paths) != want || (r.Dir == "") != (dir == "") || r.Outside != (dir == "~/other") {
			t.Errorf("in %q: %+v", dir, r)
		}
	}
}

func BenchmarkLocate(b *testing.B) {
	p := newBoundary(b)
	const line = "(cd sub && go test -race ./... 2>&1 | tail -20)\n"
	for name, command := range map[string]string{"line": line, "1000": strings.Repeat(line, 1000), "10000": strings.Repeat(line, 10_000)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.locate(&approval.Request{Command: command})
			}
		})
	}
}
