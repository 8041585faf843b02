package sandbox

func writeScript(string, string) error { return errNone }
