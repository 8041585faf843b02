package protocol

import (
	"cmp"
	"encoding/json"
	"strings"
)

const maxNesting = 8

// Kind is the protocol's number for a kind of symbol.
type Kind int

// The kinds that our code tells apart.
const (
	Class       Kind = 5
	Method      Kind = 6
	Property    Kind = 7
	Field       Kind = 8
	Constructor Kind = 9
	Function    Kind = 12
	Variable    Kind = 13
	Constant    Kind = 14
)

func (k Kind) String() string {
	words := strings.Fields("file module namespace package class method property field constructor enum interface function variable " +
		"constant string number boolean array object key null member struct event operator type-parameter")
	if k < 1 || int(k) > len(words) {
		return "symbol"
	}
	return words[k-1]
}

// A Symbol is a declaration.
type Symbol struct {
	Name, Detail, Container string
	Kind                    Kind
	URI                     string   // empty in the outline of a document
	At                      Position // of its name, where the server tells
	Range                   Range
}

// Symbols is a reply in either of the protocol's two forms: nested, or flat with locations.
type Symbols []Symbol

type nestedSymbol struct {
	Name, Detail, ContainerName string
	Kind                        Kind
	Range, SelectionRange       Range
	Location                    *Location
	Children                    []nestedSymbol
}

func (s *Symbols) UnmarshalJSON(data []byte) error {
	var items []nestedSymbol
	err := json.Unmarshal(data, &items)
	s.add(items, "", 1)
	return err
}

func (s *Symbols) add(items []nestedSymbol, container string, depth int) {
	for _, item := range items {
		symbol := Symbol{
			Name: item.Name, Detail: item.Detail, Container: cmp.Or(container, item.ContainerName), Kind: item.Kind,
			At: item.SelectionRange.Start, Range: item.Range,
		}
		if l := item.Location; l != nil {
			symbol.URI, symbol.At, symbol.Range = l.URI, l.Range.Start, l.Range
		}
		if *s = append(*s, symbol); depth < maxNesting {
			s.add(item.Children, strings.TrimPrefix(container+"."+item.Name, "."), depth+1)
		}
	}
}

// Holds reports whether a position lies in the range.
func (r Range) Holds(p Position) bool { return r.Start.Compare(p) <= 0 && p.Compare(r.End) < 0 }
