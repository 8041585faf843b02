package fake

import "linco-tray/bridge/safefile"

// Files is the real thing that the app hands to lsp, whose tests cannot import it.
type Files = safefile.Files
