package render

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"

	"linco-tray/app/dev/testkit/need"
)

type weight struct{ cells, lists, targets, code int }

func weigh(text string) (w weight) {
	source := []byte(text)
	_ = ast.Walk(Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *extast.TableCell:
			w.cells++
		case *ast.List:
			w.lists++
		case *ast.Link:
			w.targets += len(n.Destination.Value(source))
		case *ast.Image:
			w.targets += len(n.Destination.Value(source))
		case *ast.CodeBlock:
			w.code += len(n.Value.Str(source))
		}
		return ast.WalkContinue, nil
	})
	return w
}

func TestAFewBytesCannotCostThousandsOfTimesTheirSize(t *testing.T) {
	many := strings.Repeat
	table := many("a|", 1000) + "\n" + many("-|", 1000) + many("\na", 6000)
	need.Equal(t, weigh(table), weight{code: len(table)})
	need.Equal(t, weigh(many("- ", 2000)+"a"+many("\n", 12000)), weight{lists: maxNesting / 2})
	need.Equal(t, weigh(many("1. ", 2000)+"a"+many("\n", 12000)), weight{lists: maxNesting / 2})
	for _, use := range []string{"[x] ", "![x]"} {
		text := "[x]: " + many("y", 8000) + "\n\n" + many(use, 2000)
		need.Equal(t, weigh(text), weight{targets: maxTargets * len(text) / 8000 * 8000})
	}
}

func TestWhatPeopleWriteIsLeftAlone(t *testing.T) {
	many := strings.Repeat
	need.Equal(t, weigh(many("|a", 50)+"|\n"+many("|-", 50)+"|\n"+many(many("|", 51)+"\n", 99)), weight{cells: 5000})
	need.Equal(t, weigh("|a|b|c|\n|-|-|-|\n"+many("|total|\n", 99)), weight{cells: 300})
	need.Equal(t, weigh(many("- ", 10)+"a\n- b"), weight{lists: 10})
	need.Equal(t, weigh("[x]: "+many("y", 200)+"\n\n"+many("As it says in [x]. ", 100)), weight{targets: 20000})
}
