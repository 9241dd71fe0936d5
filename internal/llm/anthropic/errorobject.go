package anthropic

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// IsErrorObject reports whether a reply's text is a JSON object that reports an error, as a failing relay
// sends in the model's place. The object may follow a short label, or stand in a code fence or an array.
func IsErrorObject(text string) bool {
	const longestLabel = 60
	start := strings.Index(text, "{")
	end := strings.LastIndex(text, "}") + 1
	hasObject := start >= 0 && start <= end
	if !hasObject || start > longestLabel || strings.Trim(text[end:], "]` \t\r\n") != "" {
		return false
	}
	var object map[string]any
	_ = json.Unmarshal([]byte(text[start:end]), &object) // What is no object has no fields.
	for key, value := range object {
		if reportsAnError(strings.ToLower(key), value) || key == "detail" && len(object) == 1 {
			return true
		}
	}
	return false
}

// reportsAnError is false for a field that says that there was none, such as "error": null or "errors": 0.
func reportsAnError(key string, value any) bool {
	named := slices.Contains([]string{"error", "error_message", "error_msg", "errmsg"}, key)
	switch value := value.(type) {
	case string:
		isKind := slices.Contains([]string{"type", "object", "status"}, key)
		return named && value != "" || isKind && value == "error"
	case float64:
		isStatus := key == "code" || strings.HasPrefix(key, "status")
		isCode := named || key == "error_code"
		return isStatus && value >= http.StatusBadRequest || isCode && value != 0
	case bool:
		return named && value
	case map[string]any:
		return named
	}
	return false
}
