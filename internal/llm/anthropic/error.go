package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

// Error is an error as the API reports it, in a body or in a stream.
type Error struct {
	// Status is the HTTP status, given or implied by Type.
	Status  int
	Type    string
	Message string
}

const statusOverloaded = 529

var errorTypes = map[int]string{
	http.StatusBadRequest:            "invalid_request_error",
	http.StatusUnauthorized:          "authentication_error",
	http.StatusPaymentRequired:       "billing_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusInternalServerError:   "api_error",
	statusOverloaded:                 "overloaded_error",
}

// NewError returns the error that the API would give with this status.
func NewError(status int, message string) *Error {
	kind, ok := errorTypes[status]
	if !ok {
		kind = errorTypes[status/100*100]
	}
	return &Error{Status: status, Type: kind, Message: message}
}

// ParseError reads an error in Anthropic's, OpenAI's or a web framework's shape.
// Any other body becomes the message. A status of 0 is inferred from the body.
func ParseError(status int, body []byte) *Error {
	parsed := &Error{Status: status, Message: string(body)}
	var object map[string]any
	// Gemini wraps its error in a list.
	if json.Unmarshal(bytes.Trim(body, "[] \r\n"), &object) == nil {
		if inner, ok := object["error"].(map[string]any); ok {
			object = inner
		}
		for _, name := range []string{"error", "detail", "message"} {
			if text, ok := object[name].(string); ok && text != "" {
				parsed.Message = text
			}
		}
		if kind, ok := object["type"].(string); ok && kind != "error" {
			parsed.Type = kind
		}
		switch code := object["code"].(type) {
		case string:
			parsed.Message += " (" + code + ")"
			parsed.Status = cmp.Or(status, statusOfCode(code))
		case float64:
			if status == 0 && code >= 400 && code < 600 {
				parsed.Status = int(code)
			}
		}
		// Anthropic gives an exact code here, and OpenRouter the provider's own error.
		for _, path := range [][2]string{{"details", "error_code"}, {"metadata", "raw"}} {
			inner, _ := object[path[0]].(map[string]any)
			if text, ok := inner[path[1]].(string); ok {
				parsed.Message += " (" + text + ")"
			}
		}
	}
	if parsed.Status == 0 {
		parsed.Status = http.StatusInternalServerError
		for implied, kind := range errorTypes {
			if kind == parsed.Type {
				parsed.Status = implied
			}
		}
	}
	if parsed.Type == "" {
		parsed.Type = NewError(parsed.Status, "").Type
	}
	return parsed
}

// statusOfCode returns the status that one of OpenAI's error codes stands for in a stream, or 0.
func statusOfCode(code string) int {
	switch {
	case code == "rate_limit_exceeded":
		return http.StatusTooManyRequests
	case strings.HasPrefix(code, "invalid_"), strings.Contains(code, "image_"), strings.Contains(code, "_policy"):
		return http.StatusBadRequest
	}
	return 0
}

func (e *Error) Error() string { return e.Type + ": " + e.Message }

func (e *Error) object() map[string]any {
	return map[string]any{"type": "error", "error": map[string]string{"type": e.Type, "message": e.Message}}
}

// WriteError answers a request with e.
func WriteError(w http.ResponseWriter, e *Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	_ = json.NewEncoder(w).Encode(e.object()) // The caller has gone.
}
