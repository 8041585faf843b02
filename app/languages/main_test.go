//go:build linux

package languages_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/servers"
)

type object = map[string]any

const (
	library = "package shop\n\n// Price is in cents.\nfunc Price() int { return 1 }\n"
	cart    = "package shop\n\nfunc Total() int { return Price() + Price() }\n"
	broken  = "package shop\n\nvar Wrong int = \"wombat\"\n"
	// complaint is what gopls says of broken. The file itself does not hold these words.
	complaint = "untyped string constant"
)

// user has the real program, the real gopls and a small Go project that is not yet trusted.
type user struct {
	*harness.App
	t       *testing.T
	project string
}

func newUser(t *testing.T) *user {
	u := &user{App: harness.New(t), t: t}
	gopls, err := servers.Install(t.Context(), "gopls")
	need.Must(t, err)
	u.onPath(gopls, need.Program(t, "go", "golang"))
	u.project = u.newProject("my shop #1")
	return u
}

func (u *user) newProject(name string) string {
	u.Write(name+"/price.go", library)
	u.Write(name+"/cart.go", cart)
	return filepath.Dir(u.Write(name+"/go.mod", "module shop\n\ngo 1.22\n"))
}

// onPath links programs into a folder that comes first on the user's PATH.
func (u *user) onPath(programs ...string) {
	bin := filepath.Dir(u.Write("bin/.keep", ""))
	for _, program := range programs {
		need.Must(u.t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	for _, pair := range slices.Backward(u.Env) {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			u.Env = append(u.Env, "PATH="+bin+":"+path)
			return
		}
	}
}

func (u *user) put(name, content string) string {
	return u.Write(filepath.Join(filepath.Base(u.project), name), content)
}

func (u *user) read(name string) string {
	data, err := os.ReadFile(filepath.Join(u.project, name))
	need.Must(u.t, err)
	return string(data)
}

// servers returns the parent of each gopls that runs in a folder.
func (u *user) servers(dir string) (parents []int) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		stat, _ := os.ReadFile(process + "/stat")
		_, rest, found := strings.Cut(string(stat), "(gopls) ")
		if cwd, _ := os.Readlink(process + "/cwd"); found && cwd == dir {
			var state string
			var parent int
			if _, err := fmt.Sscan(rest, &state, &parent); err == nil && !isGopls(parent) {
				parents = append(parents, parent)
			}
		}
	}
	return parents
}

// isGopls tells a server from the copy that it forks in order to run a command.
func isGopls(pid int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return string(name) == "gopls\n"
}

func (u *user) waitServers(what string, parents ...int) {
	u.t.Helper()
	need.Until(u.t, what, func() bool { return slices.Equal(u.servers(u.project), parents) })
}

// editor is an MCP client of `linco-tray mcp`.
type editor struct {
	*mcp.ClientSession
	t   *testing.T
	cmd *exec.Cmd
}

func (u *user) editor(env ...string) editor {
	cmd := u.Command("mcp")
	cmd.Dir, cmd.Env = u.project, slices.Concat(cmd.Env, env)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(u.t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	need.Must(u.t, err)
	u.t.Cleanup(func() { session.Close() })
	return editor{session, u.t, cmd}
}

func (e editor) call(tool string, arguments object) string {
	result, err := e.CallTool(e.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		e.t.Errorf("%s: %v", tool, err)
		return ""
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func priceInCart() object { return object{"filePath": "cart.go", "line": 3, "symbol": "Price"} }

func renaming(previewID string) object {
	arguments := object{"filePath": "price.go", "symbol": "Price", "newName": "Cost"}
	if previewID != "" {
		arguments["previewId"] = previewID
	}
	return arguments
}

func (u *user) renamed() bool {
	u.t.Helper()
	if u.read("price.go") == library && u.read("cart.go") == cart {
		return false
	}
	if u.read("cart.go") != strings.ReplaceAll(cart, "Price", "Cost") || !strings.Contains(u.read("price.go"), "func Cost()") {
		u.t.Fatalf("half a rename:\n%s\n%s", u.read("price.go"), u.read("cart.go"))
	}
	return true
}
