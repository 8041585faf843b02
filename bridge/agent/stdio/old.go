package stdio

import "context"

// OrTooOld explains a failed start by the program's age, if it is too old: an old version lacks our flags.
func (p Program) OrTooOld(ctx context.Context, err error) error {
	if p.Oldest == "" {
		return err
	}
	if version, old := p.Version(ctx); version != "" && old != nil {
		return old
	}
	return err
}
