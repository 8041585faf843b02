package command

// WhenIdle plans a change that later messages must wait for, and that cannot be made under a working agent.
func WhenIdle(call Call, run Run) Plan { return whenIdle(call, run) }
