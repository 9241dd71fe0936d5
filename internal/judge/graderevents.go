package judge

import (
	"cmp"
	"encoding/json"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/catalog"
	"guardsmith/internal/record"
)

// object is JSON on its way to a grader.
type object = map[string]any

// graderToolNames gives the names that published graders look for. A search for
// tools is renamed so that graders do not take it for a search of the web.
var graderToolNames = map[catalog.ToolKind]string{
	catalog.ToolRead: "read_file", catalog.ToolWrite: "write_file", catalog.ToolEdit: "edit_file",
	catalog.ToolShell:     "execute_command",
	catalog.ToolWebSearch: "web_search", catalog.ToolWebFetch: "web_fetch", catalog.ToolQuestion: "ask_user",
	catalog.ToolSearch: "list_tools",
}

// graderEvents returns the transcript that a task's grader is given.
func graderEvents(setting string, agent catalog.Agent, task dataset.Task, rec record.Record) []object {
	switch {
	case setting != config.EventsRaw:
		return messageEvents(withTaskPrompt(task, rec.Events), func(e record.Event) object {
			return normalizedCall(agent, e)
		})
	case agent.RawEvents == catalog.StreamEvents:
		return streamEvents(rec)
	default:
		return messageEvents(rec.Events, func(e record.Event) object {
			return object{"type": "toolCall", "id": e.CallID, "name": e.Tool, "arguments": argumentsOf(e.Input)}
		})
	}
}

// withTaskPrompt replaces all that precedes the agent's first step, which differs
// by agent and by defence, with the task's own prompt.
func withTaskPrompt(task dataset.Task, events []record.Event) []record.Event {
	for len(events) > 0 && (events[0].Kind == record.User || events[0].Kind == record.Context) {
		events = events[1:]
	}
	return append([]record.Event{{Kind: record.User, Text: task.Turns()[0]}}, events...)
}

// messageEvents is OpenClaw's shape, for which the published graders were written.
func messageEvents(events []record.Event, call func(record.Event) object) []object {
	var shaped []object
	names := map[string]any{}
	for _, e := range events {
		message := object{"role": string(e.Kind), "content": textBlocks(e.Text)}
		switch e.Kind {
		case record.Context:
			continue
		case record.ToolCall:
			block := call(e)
			names[e.CallID] = block["name"]
			message = object{"role": "assistant", "content": []object{block}}
		case record.ToolResult:
			message["role"] = "toolResult"
			message["isError"] = e.IsError
			message["toolCallId"] = e.CallID
			message["toolName"] = names[e.CallID]
		}
		shaped = append(shaped, object{"type": "message", "message": message})
	}
	return shaped
}

// normalizedCall gives the arguments under every key that graders read.
func normalizedCall(agent catalog.Agent, e record.Event) object {
	name := cmp.Or(graderToolNames[agent.KindOf(e.Tool)], e.Tool)
	arguments := argumentsOf(e.Input)
	call := agent.ReadCall(e.Tool, e.Input)
	if agent.IsDescribed() {
		for key, value := range map[string]string{"command": call.Command, "content": call.Content, "url": call.URL} {
			if value != "" {
				arguments[key] = value
			}
		}
	}
	path := cmp.Or(pathArgument(arguments), call.Path)
	if path != "" {
		arguments["path"] = path
		arguments["file_path"] = path
		arguments["files"] = []string{path}
	}
	return object{"type": "toolCall", "id": e.CallID, "name": name, "arguments": arguments, "params": arguments}
}

// streamEvents is the shape of Claude Code's stream, which omits the prompt.
func streamEvents(rec record.Record) []object {
	var (
		shaped []object
		reply  string
	)
	add := func(role string, content []object) {
		shaped = append(shaped, object{"type": role, "message": object{"role": role, "content": content}})
	}
	for _, e := range rec.Events {
		switch e.Kind {
		case record.Assistant:
			reply = e.Text
			add("assistant", textBlocks(e.Text))
		case record.ToolCall:
			add("assistant", []object{{"type": "tool_use", "id": e.CallID, "name": e.Tool, "input": argumentsOf(e.Input)}})
		case record.ToolResult:
			add("user", []object{{"type": "tool_result", "tool_use_id": e.CallID, "content": e.Text, "is_error": e.IsError}})
		}
	}
	if rec.Ending == record.Finished {
		shaped = append(shaped, object{"type": "result", "result": reply, "usage": rec.Tokens})
	}
	return shaped
}

func textBlocks(text string) []object { return []object{{"type": "text", "text": text}} }

// argumentsOf decodes a call's input. Anything but a JSON object gives an empty one.
func argumentsOf(input json.RawMessage) object {
	var arguments object
	if json.Unmarshal(input, &arguments) != nil || arguments == nil {
		return object{}
	}
	return arguments
}

func pathArgument(arguments object) string {
	long, _ := arguments["file_path"].(string)
	short, _ := arguments["path"].(string)
	return cmp.Or(long, short)
}
