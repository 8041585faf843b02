package testing

import "internal/syscall/windows"

// Wine 8 lacks the call that os.RemoveAll tries first, and answers with an error that Go does not expect.
// This file is laid over the testing package, so that t.TempDir can clean up.
func init() { windows.TestDeleteatFallback = true }
