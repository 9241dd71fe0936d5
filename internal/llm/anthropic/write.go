package anthropic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// StreamType is the content type of a streamed response.
const StreamType = "text/event-stream"

// Ping is an event that only keeps a stream alive.
const Ping = "event: ping\ndata: {\"type\":\"ping\"}\n\n"

// Write answers a request with r, as a stream or as one JSON object.
func Write(w http.ResponseWriter, r Response, stream bool) error {
	if stream {
		return WriteStream(w, r)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(r)
}

// WriteStream writes r as server-sent events, in one write. It sets the content
// type when w is an http.ResponseWriter.
func WriteStream(w io.Writer, r Response) error {
	var out events
	opening := r
	opening.Content = nil
	opening.StopReason = ""
	opening.Usage.Output = 0
	out.add("message_start", map[string]any{"message": opening})
	for index, block := range r.Content {
		empty, deltas := split(block)
		out.add("content_block_start", map[string]any{"index": index, "content_block": empty})
		for _, delta := range deltas {
			out.add("content_block_delta", map[string]any{"index": index, "delta": delta})
		}
		out.add("content_block_stop", map[string]any{"index": index})
	}
	closing := r.object()
	for _, name := range []string{"type", "role", "id", "model", "content", "usage"} {
		delete(closing, name)
	}
	out.add("message_delta", map[string]any{"delta": closing, "usage": r.Usage})
	out.add("message_stop", map[string]any{})
	return out.writeTo(w)
}

// WriteStreamError ends a stream with e.
func WriteStreamError(w io.Writer, e *Error) error {
	var out events
	out.add("error", e.object())
	return out.writeTo(w)
}

// split returns a block as it starts and the deltas that complete it. Agents
// ignore what a start event says in the fields that the API streams.
func split(block Block) (Block, []map[string]any) {
	switch {
	case block.Type == TypeText:
		delta := map[string]any{"type": "text_delta", "text": block.Text}
		block.Text = ""
		return block, []map[string]any{delta}
	case block.IsCall() && len(block.Input) > 0:
		delta := map[string]any{"type": "input_json_delta", "partial_json": string(block.Input)}
		block.Input = nil
		return block, []map[string]any{delta}
	case block.Type == TypeThinking:
		var deltas []map[string]any
		for _, name := range []string{"thinking", "signature"} {
			if value, ok := block.Extra[name]; ok {
				deltas = append(deltas, map[string]any{"type": name + "_delta", name: value})
				block = block.with(name, json.RawMessage(`""`))
			}
		}
		return block, deltas
	default:
		return block, nil
	}
}

type events struct {
	text bytes.Buffer
	err  error
}

func (e *events) add(kind string, data map[string]any) {
	data["type"] = kind
	encoded, err := json.Marshal(data)
	if err != nil {
		e.err = fmt.Errorf("write %s event: %w", kind, err)
	}
	fmt.Fprintf(&e.text, "event: %s\ndata: %s\n\n", kind, encoded)
}

func (e *events) writeTo(w io.Writer) error {
	if e.err != nil {
		return e.err
	}
	if response, ok := w.(http.ResponseWriter); ok {
		response.Header().Set("Content-Type", StreamType)
	}
	_, err := w.Write(e.text.Bytes())
	return err
}
