package claude

import (
	"slices"
	"sync"
)

// jobs is the work that goes on beside the turns, and ends with the process.
type jobs struct {
	mu        sync.Mutex
	running   []string // commands and sub-agents
	scheduled []string // the prompts of its timed jobs
}

func (j *jobs) setRunning(descriptions []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running = descriptions
}

func (j *jobs) anyRunning() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.running) > 0
}

func (j *jobs) setScheduled(prompts []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.scheduled = prompts
}

func (j *jobs) addScheduled(prompt string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.scheduled = append(j.scheduled, prompt)
}

// list names them all for a person.
func (j *jobs) list() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	names := slices.Clone(j.running)
	for _, prompt := range j.scheduled {
		names = append(names, "the scheduled job “"+summary(prompt)+"”")
	}
	return names
}
