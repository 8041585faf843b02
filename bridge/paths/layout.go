package paths

import "path/filepath"

// Each chat has the folder <agent>/sessions/<id> in our home, as with linco-connect. The guards depend on that.
const (
	// Chats matches every chat's folder, relative to our home.
	Chats = "*/" + Sessions + "/*"
	// Workspace is the folder, in a chat's, in which it works until it has a project.
	Workspace = "workspace"
	// Temp is the folder, in a chat's, that its confined commands see as /tmp.
	Temp = "tmp"
	// Sessions is the folder that holds an agent's chats.
	Sessions = "sessions"
)

// Chat returns a chat's folder.
func Chat(home, agent, id string) string { return filepath.Join(home, agent, Sessions, id) }

// InChat takes the names of a path relative to our home, and returns those below a chat's folder, if it has any.
func InChat(names []string) []string {
	if len(names) < 4 || names[1] != Sessions {
		return nil
	}
	return names[3:]
}
