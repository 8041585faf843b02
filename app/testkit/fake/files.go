package fake

import "linco-tray/bridge/private"

// Files is the real thing that the app hands to lsp, whose tests cannot import it.
type Files = private.Files
