//go:build !darwin

package awake

import (
	"context"
	"errors"
)

// whileWanted holds what take gives whenever wanted is true, and asks again after each change, until ctx ends.
func whileWanted[T any](ctx context.Context, changes <-chan T, wanted func() bool, take func() (release func(), err error)) error {
	var release func()
	defer func() {
		if release != nil {
			release()
		}
	}()
	for {
		switch want := wanted(); {
		case want && release == nil:
			var err error
			if release, err = take(); err != nil {
				return err
			}
		case !want && release != nil:
			release()
			release = nil
		}
		select {
		case <-ctx.Done():
			return nil
		case _, open := <-changes:
			if !open {
				return errors.New("the system stopped telling about its power supply")
			}
		}
	}
}
