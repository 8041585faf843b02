package stdio

import "os"

// Output is not paced on Windows.

func duplicate(*os.File) int { return -1 }

func readNow(int, []byte) int { return -1 }
