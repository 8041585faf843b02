package linco

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"path/filepath"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// settingsResult is the protocol's name for the result of /settings.
const settingsResult = "getModelsAndReasons"

// Result gives a command's result the name and the shape that it has in linco-connect, which platforms rely on.
func Result(chat channel.Address, r event.Result) (command string, data any) {
	command, errorKey := r.Command, "error"
	var f frame
	switch d := r.Data.(type) {
	case event.Help:
		items := each(d.Commands, func(_ int, c event.Option) frame {
			return frame{"command": c.Command, "label": c.Label, "description": c.Description}
		})
		f = frame{"agentType": chat.Agent, "returnedCount": len(items), "items": items, "notes": []string{d.Note}}
	case event.Conversation:
		f = frame{"agentType": chat.Agent, "sessionKey": chat.Key, "agentSessionId": orNull(d.ID), "established": d.ID != ""}
	case event.Accounts:
		f = frame{"channel": d.Channel, "accountIds": append([]string{}, d.IDs...)}
	case event.Projects:
		f = projectsData(chat.Agent, d)
	case event.Conversations:
		f = conversationsData(chat.Agent, d)
	case event.Rounds:
		f = historyData(chat.Agent, d)
	case event.Setting:
		f = settingData(chat.Agent, command, d)
	case event.Settings:
		command, f = settingsResult, settingsData(chat.Agent, d)
	case event.Update:
		f = updateData(d)
	case event.Profiles:
		errorKey, f = "listError", profilesData(chat.Account, command, d)
	default:
		return command, d
	}
	if r.Error != "" {
		f[errorKey] = r.Error
	}
	return command, f
}

// each numbers from 1, and makes a list that is never null.
func each[T any](items []T, render func(index int, item T) frame) []frame {
	list := make([]frame, len(items))
	for i, item := range items {
		list[i] = render(i+1, item)
	}
	return list
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func projectsData(agentType string, d event.Projects) frame {
	items := each(d.Items, func(index int, p event.ListedProject) frame {
		sum := sha1.Sum([]byte(agentType + "\x00" + strings.ToLower(p.Path)))
		id := cmp.Or(p.ID, agentType+":"+hex.EncodeToString(sum[:8]))
		if p.Real == p.Path {
			p.Real = ""
		}
		return frame{
			"index": index, "label": p.Label, "name": p.Label, "path": p.Path, "displayPath": p.Path,
			"parentPath": filepath.Dir(p.Path), "basename": filepath.Base(p.Path), "canonicalPath": p.Real, "source": p.Source,
			"projectId": id, "project_id": id, "projectKey": id, "project_key": id, "command": p.Select, "sessionsCommand": p.Sessions,
		}
	})
	return frame{"version": 1, "agentType": agentType, "currentWorkspace": d.Current, "items": items}
}

func conversationsData(agentType string, d event.Conversations) frame {
	items := each(d.Items, func(index int, c event.ListedConversation) frame {
		item := frame{
			"index": index, "id": c.ID, "title": c.Title, "firstMessage": c.FirstMessage, "transcriptPath": c.Transcript,
			"updatedAt": c.Updated.UnixMilli(), "updatedAtText": c.Updated.Local().Format("2006-01-02 15:04"),
			"bindCommand": c.Bind, "resumeCommand": nil,
		}
		if c.Resume != "" {
			item["resumeCommand"] = frame{"language": "text", "text": c.Resume}
		}
		if d.Loose {
			item["workspace"], item["source"], item["historyCommand"] = c.Dir, agentType+"-chats", c.History
		} else {
			item["lastMessage"] = c.LastMessage
		}
		return item
	})
	f := frame{"version": 1, "agentType": agentType, "requestedLimit": d.Limit, "returnedCount": len(items), "items": items}
	if !d.Loose {
		f["workspace"] = d.Dir
	}
	return f
}

func options(d event.Setting) []frame {
	return each(d.Options, func(_ int, o event.Option) frame {
		item := frame{"id": o.ID, "label": o.Label, "command": o.Command}
		if o.Description != "" {
			item["description"] = o.Description
		}
		return item
	})
}

func settingData(agentType, command string, d event.Setting) frame {
	f, items := frame{"agentType": agentType, "status": d.Status, "current": d.Current, "previous": d.Previous}, options(d)
	if command == "model" {
		f["defaultModel"], f["items"] = d.Default, items
		return f
	}
	for _, o := range items {
		o["isCurrent"], o["isDefault"] = o["id"] == d.Current, o["id"] == d.Default
	}
	f["defaultEffort"], f["options"] = d.Default, items
	return f
}

func settingsData(agentType string, s event.Settings) frame {
	if s.Applied {
		change := func(d event.Setting) frame {
			return frame{"current": d.Current, "previous": cmp.Or(d.Previous, "(default)")}
		}
		return frame{"agentType": agentType, "status": "set", "model": change(s.Model), "reasoning": change(s.Effort)}
	}
	model := frame{"current": s.Model.Current, "defaultModel": s.Model.Default, "items": options(s.Model)}
	if s.ListError != "" {
		model["listError"] = s.ListError
	}
	return frame{"agentType": agentType, "model": model,
		"reasoning": frame{"current": s.Effort.Current, "defaultEffort": s.Effort.Default, "model": s.Model.Current, "options": options(s.Effort)}}
}

// profilesData serves /agent and /profile, which differ in their keys.
func profilesData(account, command string, d event.Profiles) frame {
	idKey, defaultKey, actionKey := "name", "defaultProfile", "profile"
	if command == "agent" {
		idKey, defaultKey, actionKey = "id", "defaultId", "agentId"
	}
	items := each(d.Items, func(index int, p event.ListedProfile) frame {
		item := frame{
			"index": index, idKey: p.ID, "isCurrent": p.ID == d.Current, "isDefault": p.Default,
			"account": account, "command": p.Bind, "bindCommand": p.Bind,
		}
		if command == "agent" {
			item["model"], item["workspace"], item["agentDir"] = p.Model, p.Workspace, p.Dir
		}
		return item
	})
	actions := append(each(d.Items, func(_ int, p event.ListedProfile) frame {
		return frame{
			"label": p.ID, "text": p.Bind, "command": p.Bind, "type": "command", "action": "bind",
			actionKey: p.ID, "account": account, "bindCommand": p.Bind,
		}
	}), frame{"label": "Cancel", "text": d.Cancel, "command": d.Cancel, "type": "command", "action": "cancel"})
	return frame{"version": 1, "current": d.Current, defaultKey: d.Default, "account": account, "listError": "", "items": items, "actions": actions}
}
