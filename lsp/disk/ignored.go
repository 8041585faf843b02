package disk

// Ignored reports whether a folder lies in a repository that ignores it, as one does a build's output.
func Ignored(dir string) bool {
	_, versioned := Nearest("", dir, ".git")
	return versioned && generated(dir)
}
