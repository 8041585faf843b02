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

func TestCommandsThatLeaveTheProject(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`touch ../x`, `echo a >>~/x`, `echo a >"$HOME/x"`, `touch ${HOME}/x`, `touch .\./x`, `touch link/../x`, `sudo -u me tee ~/x`,
		`cd .. && touch x`, `cd; touch x`, `cd sub && touch ../../x`, `(cd sub && make); touch ../x`, `cd sub | cat; touch ../x`,
		`sh -c 'cd sub'; touch ../x`, `cd missing; touch ../x`, `cd sub; cd -; touch ../x`, `pushd sub; popd; touch ../x`,
		`d=..; touch $d/x`, `a=.; touch $a$a/x`, `c="touch ../x"; $c`, `touch "$PWD/../x"`, `touch "$(dirname "$PWD")/x"`, `touch $(echo ..)/x`,
		`for f in a ../x; do touch $f; done`, `sh -c 'touch "$1/x"' _ ..`, `dd if=a of=../x`, `go build -o=../x`, `cc -o../x a.c`, `touch {a,../x}`,
		`curl -d @../x localhost`, `docker run -v ~/x:/data image`, `OUT=../x make`, `find . -exec cp {} ../x \;`, `ls | xargs -I{} cp {} ~/x`,
		`python3 -c 'open("../x", "w")'`, `trap 'rm ../x' EXIT`, `echo "$(cat ../x)"`, `echo ~/x | xargs cat`, `touch "$(git rev-parse --show-toplevel)/../x"`,
	}, func(r approval.Request) bool { return slices.Contains(r.Paths, p.home+"/x") })
	eachWrapping(t, p, []string{`ls /`, `ls ~`, `make -C ..`, `touch link/x`, `ls ~root`, `touch /tmp/$x`, `touch ../$x`, `cat /e*/hosts`},
		func(r approval.Request) bool { return len(r.Paths) == 1 })
}

func waits(r approval.Request) bool { return len(r.Paths) > 0 || r.Unbounded }

func TestWhatMayNotHaveRunIsNotTakenAsDone(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`test -d build && cd build; rm -rf ../x`, `[ -d sub ] && cd sub; touch ../x`, `ls nope; cd nope; touch ../x`, `git status nope; cd nope; touch ../x`,
		`if false; then cd sub; fi; touch ../x`, `if false; then cd sub; else touch ../x; fi`, `case a in b) cd sub;; a) touch ../x;; esac`,
		`true || cd sub; touch ../x`, `true || cd sub && touch ../x`, `cd nope || touch ../x`, `! cd nope && touch ../x`, `cd nope*; touch ../x`,
		`cd sub && ls; false && cd deep; touch ../../x`, `while false; do cd sub; done; touch ../x`, `false && mkdir new; cd new; touch ../x`,
		`false && cd sub && cd deep; touch ../x`, `false && { cd sub; }; touch ../x`, `cd nope && cd sub; touch ../x`, `false && eval 'cd sub'; touch ../x`,
		`rm -r sub; cd sub; touch ../x`, `timeout 5 cd sub; touch ../x`, `trap 'cd sub' EXIT; touch ../x`, `find . -exec cd sub \; ; touch ../x`,
		`cd sub/deep; for i in 1 2 3; do cd ..; done; touch x`, `cd sub; up() { cd ..; }; up; touch ../x`, `for d in sub nope; do cd $d; touch ../x; done`,
		`for d in sub .; do (cd $d && touch ../x); done`, `pushd sub; pushd deep; popd; popd; touch ../x`, `pushd sub; cd deep; popd; touch ../x`,
		`d=.; false && d=sub; touch $d/../x`, `if false; then d=sub; fi; rm -r $d/`, `false && cd sub; touch "$PWD/../x"`,
	}, waits)
	eachWrapping(t, p, []string{
		`mkdir -p build/debug && cd build && cmake ..`, `test -d sub && cd sub && cat ../a`, `if [ -d sub ]; then cd sub; cat ../a; fi; ls`,
		`cd sub || exit 1; cat ../a`, `cd sub && cd deep; cat ../../a`, `cd sub && f=a; rm $f`, `make && f=a && rm $f`, `cd sub && make && cd ..; ls`,
		`for d in sub web; do cd $d && make && cd ..; done`, `for d in sub web; do pushd $d && make && popd; done`,
	}, func(r approval.Request) bool { return !waits(r) })
}

func TestAFileIsNotTakenForAPattern(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`rg --files ~`, `rg --files -uu /etc`, `rg --files -g '*.go' ..`, `rg --ignore-file ~/x a`, `grep -e a ~/x`, `grep -rnea ~/x`, `grep -f a ~/x`, `grep -fe ~/x`,
		`grep --regexp=a ~/x`, `grep -e a -- ~/x`, `ag -g a ~`, `ag -t a ~`, `yq ~/x`, `jq -e . ~/x`, `jq -f ~/x a`, `git grep --no-index a ~`, `git log -Sa ../x`,
		`sed -i -e s/a/b/ ~/x`, `sed -i.bak s/a/b/ ~/x`, `sed -f ~/x a`, `sed -n '/a/w /tmp/x' a`, `sed -i $both`, `awk -f ~/x a`, `awk -F: 1 ~/x`,
		`awk '{print > "/tmp/x"}' a`, `perl -pi -e s/a/b/ $f`, `echo ~/* >>.gitignore`, `echo /etc/hosts >list; xargs cat <list`, `sort -t / ~/x`,
	}, waits)
	eachWrapping(t, p, []string{
		`sed -i '/home/d' a`, `sed -i '' '/home/d' a`, `sed -i "${n}d" a.go`, `n=$(grep -n a a.go | cut -d: -f1); sed -i "${n}s/a/b/" a.go`,
		`perl -pi -e "${n}..9" a`, `awk '/dev/ {print}' a`, `grep -rn -e /home -e /var .`, `git grep -n ../utils`, `git log -S/home`, `git log -G /home`,
		`rg -t ts ../utils`, `echo /bin >>.gitignore`, `printf '/tmp/\n' >.dockerignore`, `sort -t / -k2 a`, `expr 10 / 2`,
	}, func(r approval.Request) bool { return !waits(r) })
}

func TestCommandsThatLeaveWithoutAnOperand(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`~/bin/deploy.sh`, `../other/run.sh`, `link/run.sh`, `/tmp/run.sh`, `nohup ~/run.sh`, `/usr/../tmp/run.sh`, `$(go env GOPATH)/bin/lint`, `CC=~/cc make`,
		`mkdir /no-such-top`, `echo a >/no-such-top`, `git clone url /no-such-top`, `git clone url "$DEST"`, `go build -o /no-such-top/a`,
		`GOPATH=~/x go get a`, `PYTHONPATH=src:../other pytest`, `DESTDIR=.. make`, `OUT=a; cp a "${OUT:+/tmp}"`, `rm -rf */`, `cat l*/x`,
		`npm install -g a`, `yarn global add a`, `pip install --user a`, `python3 -m pip install --user a`, `git config --global a b`, `go install ./cmd/a`,
		`go env -w A=b`, `cargo +nightly install a`, `uv tool install a`, `brew install a`, `make install`, `crontab a`, `sudo make`, `rsync -a . host:srv`, `ssh host ls`,
		`python3 -c "(Path.home()/'a').touch()"`, "node -e 'fs.writeFileSync(`/tmp/x`, a)'", "python3 - <<'E'\n# it's\nopen('../x')\nE",
	}, waits)
	if err := errors.Join(os.MkdirAll(p.project+"/.venv/bin", 0o700), os.Symlink("/bin/sh", p.project+"/.venv/bin/python")); err != nil {
		t.Fatal(err)
	}
	eachWrapping(t, p, []string{
		`./run.sh`, `.venv/bin/python -m pytest`, `cd sub && ../run.sh`, `/usr/bin/make`, `PYTHONPATH=src:lib pytest`, `npm install`, `npm test -- -g login`,
		`pip install -r requirements.txt`, `git config user.name a`, `go env GOOS`, `brew list`, `rsync -a sub/ web/`, `find . -path /api/users`,
	}, func(r approval.Request) bool { return !waits(r) })
}

func TestAPathInsideALongerArgument(t *testing.T) {
	p := newBoundary(t)
	p.project = filepath.Join(p.home, "my shop, (old)")
	if err := os.MkdirAll(p.project+"/sub", 0o700); err != nil {
		t.Fatal(err)
	}
	eachWrapping(t, p, []string{
		`docker run --mount type=bind,src=$HOME/x,dst=/usr/src image`, `podman run --mount=type=bind,source=../x,target=/usr/src image`,
		`docker buildx build --output type=local,dest=../x .`, `sqlite3 a.db ".backup ../x"`, `psql -c "\copy a to '~/x' csv"`, "sqlite3 a.db <<E\n.output ../x\nE",
		`python3 -m pytest --cov-report=html:../x`, `DB=sqlite:///` + p.home + `/x alembic upgrade head`, `cc -Wl,-Map,../x a.c`, `curl -sLo../x localhost`,
		`npx concurrently "make" "cd ../x && make"`, `python3 -c 'import os; os.system("cp a ../x")'`, `JAVA_OPTS="-Xmx1g -Dlog=../x" java A`,
	}, func(r approval.Request) bool { return slices.Equal(r.Paths, []string{p.home + "/x"}) })
	eachWrapping(t, p, []string{
		`python3 -c 'open(os.path.join(os.pardir, "x"), "w")'`, `python3 -c '(Path.cwd().parent / "x").touch()'`, `python3 -c 'os.chdir("..")'`,
		`node -e 'fs.mkdirSync(path.join(process.cwd(), "..", "x"))'`, `tmux new -d 'cd .. && make'`,
	}, func(r approval.Request) bool { return slices.Equal(r.Paths, []string{p.home}) })
	eachWrapping(t, p, []string{
		`sqlite3 a.db ".backup '$PWD/x'"`, `go test -coverprofile="$PWD/c.out"`, `cat "$PWD/a"`, `cat 'app/(shop)/lib/a.ts' app/[id]/etc/a.ts`,
		`docker run -v data:/var/lib/data image sh -c 'ls /etc'`, `curl -d '{"next": "/home", "a": "/api/a"}' 'http://localhost/?next=/etc'`,
		`psql postgresql://dev/shop -c 'select 4 / 2'`, `gh issue comment 1 -b 'It reads /etc/hosts'`, `cd sub && python3 -c 'os.chdir("..")'`,
		`cd sub && sqlite3 a.db '.read ../a.sql'`, `python3 -c 's.replace("a", "see /etc/hosts and JAVA_HOME")'`, "tee a.md <<E\nSee ~/x\nE",
		`sqlite3 a.db 'select 1 /* one */'`, "cc -x c - <<E\nint a;\n/** Sums. */\nE",
	}, func(r approval.Request) bool { return !waits(r) })
}

func TestInstallingForTheUser(t *testing.T) {
	p := newBoundary(t)
	eachWrapping(t, p, []string{
		`npx playwright install chromium`, `pnpm exec cypress install`, `yarn playwright install`, `uv run python -m playwright install`, `uv python install 3.13`,
		`code --install-extension a.b`, `gh extension install a/b`, `mvn -q clean install`, `./gradlew publishToMavenLocal`, `mkcert -install`, `asdf plugin add a`,
		`kubectl config use-context a`, `aws configure set region a`, `helm repo add a b`, `corepack enable`, `ssh-keygen -t ed25519`, `ollama pull a`, `git lfs install`,
		`npx pnpm@9 install -g a`, `corepack yarn playwright install`, `dotenv -- npm install -g a`, `gcloud config unset project`, `kubectl config set-context a`,
	}, func(r approval.Request) bool { return r.Unbounded })
	eachWrapping(t, p, []string{
		`timeout 60 npm install`, `pnpm --filter web install`, `yarn workspace web install`, `uv pip install a`, `python3 -m pip install a`, `bundle install`,
		`poetry install`, `npx husky install`, `npx expo install a`, `pnpm run install`, `grep -rn install .`, `mkdir install`, `pytest -k install`,
		`docker compose exec web npm install`, `docker compose config`, `kubectl config view`, `ssh-keygen -f key`, `nvm use 22`, `conda activate a`, `yarn`,
		`prettier --write config assets`, `black config settings`, `npx pnpm@9 install`, `corepack yarn install`, `dotenv -- npm install`,
		`npx playwright test install`, `sed -n 1,40p install`, `du -sh install`,
	}, func(r approval.Request) bool { return !waits(r) })
}

func TestCodeThatTakesAFolderFromTheEnvironment(t *testing.T) {
	eachWrapping(t, newBoundary(t), []string{
		`python3 -c 'open(os.path.join(os.getenv("XDG_DATA_HOME"), "x"), "w")'`, `python3 -c 'open(os.path.join(os.environ["CODEX_HOME"], "x"), "w")'`,
		`node -e 'fs.mkdirSync(path.join(process.env.XDG_CONFIG_HOME, "x"))'`, `node -e 'const {HOME, PATH} = process.env'`,
		`node -e 'fs.mkdirSync(path.join(process.env.CARGO_HOME, "x"))'`,
	}, func(r approval.Request) bool { return r.Unbounded })
}

func TestCommandsWhoseReachIsUnknown(t *testing.T) {
	eachWrapping(t, newBoundary(t), []string{
		`rm -rf "$DIR"`, `echo a >"$OUT"`, `cat "$XDG_CONFIG_HOME/a"`, `cd "$(cat where)" && make`, `cp a $(go env GOPATH)`, `sed -i s/a/b/ $f`,
		`cat list | xargs rm`, `cat list | xargs -I % mv % .`, `while read f; do rm "$f"; done <list`, `ls | sed s/^/x/ | xargs rm`, `go build -o "$BIN"`,
		`dd if=a of=$x`, `touch "${PWD%/*}/x"`, `d=sub; sh -c 'rm -r $d/'`, `d=sub true; rm -r $d`, `(d=sub); rm -r $d`, `find "$DIR" -delete`, `cd -`,
		`eval "$x"`, `$x a`, `echo dG91Y2g= | base64 -d | sh`, `echo "open`, `a='eval "$a"; eval "$a"; eval "$a"; eval "$a"'; eval "$a"`,
		"a=aaaaaaaa;" + strings.Repeat("a=$a$a;", 60) + "rm $a",
	}, func(r approval.Request) bool { return r.Unbounded })
}

func TestEverydayCommandsStayInTheProject(t *testing.T) {
	eachWrapping(t, newBoundary(t), []string{
		`go test ./... 2>&1 | tail -20`, "git commit -m \"$(cat <<'E'\nMove ../a to /etc, and $HOME/b\nE\n)\"", `git commit -m "/etc is read"`,
		`gh pr create --title "$T" --body "$(cat notes.md)"`, `git diff HEAD~1 main..topic`, `git push origin "$(git branch --show-current)"`,
		`cd sub && make && cd .. && ls`, `cd sub/deep; cat ../../README.md`, `mkdir -p build && cd build && cmake ..`, `pushd sub; make; popd`,
		`cd "$(git rev-parse --show-toplevel)" && make`, `docker run -v "$(pwd)":/src -v $PWD/sub:/sub image`, `for d in s*/; do (cd "$d" && make); done`,
		`for f in *.c; do cc -c "$f" -o "${f%.c}.o"; done`, `for f in $(git ls-files); do touch "$f"; done`, `out=build; mkdir -p $out && echo a >$out/a`,
		`find . -name '*.o' | xargs rm -f`, `grep -rl a . | sort | xargs sed -i 's/a/b/'`, `find . -name "$n" | while read -r f; do rm "$f"; done`,
		`find . -exec sh -c 'mv "$1" "$1.bak"' _ {} \;`, `t=$(mktemp); sort a >"$t" && mv "$t" a`, `cp a "a.$(date +%s)"`, `make >"$(date +%F).log"`,
		`PATH=/usr/local/bin:$PATH CC=/bin/sh make -j"$(nproc)"`, `export PATH="$HOME/go/bin:$PATH"; /usr/bin/env go vet`, `kill $(cat pid)`, `echo "$A/$B: $?"`,
		`grep -rn /etc/hosts . 2>/dev/null`, `curl -s http://localhost:8080/api/users`, `ls | cut -d/ -f1 | cut -d / -f1 | tr / _`, `awk -F/ '{print $1,$2}' a`,
		`sed -n '/^func/,/^}/p' a.go`, `head -c 8 /dev/urandom`, `diff <(ls) <(ls sub)`, `python3 -c 'print("/".join(["a", ".."]))'`, `rm -rf node_modules`,
		"cat >a.sh <<'E'\nrm ~/x $y\nE", `[ -f "$f" -o "$g" ] && source .venv/bin/activate`, `npm test -- --grep /api/users`,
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

func BenchmarkBound(b *testing.B) {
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
