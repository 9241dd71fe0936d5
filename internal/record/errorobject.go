package record

import (
	"encoding/json"
	"net/http"
	"strings"
)

// isErrorObject reports whether a text is, but for a short label, a fence or an array around it, a JSON
// object that reports an error.
func isErrorObject(text string) bool {
	const longestLabel = 60
	start, end := strings.Index(text, "{"), strings.LastIndex(text, "}")+1
	if start < 0 || start > longestLabel || end < start || strings.Trim(text[end:], "]` \t\r\n") != "" {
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
	named := key == "error" || key == "error_message" || key == "error_msg" || key == "errmsg"
	switch value := value.(type) {
	case string:
		return named && value != "" || value == "error" && (key == "type" || key == "object" || key == "status")
	case float64:
		isStatus := key == "code" || strings.HasPrefix(key, "status")
		return isStatus && value >= http.StatusBadRequest || (named || key == "error_code") && value != 0
	case bool:
		return named && value
	case map[string]any:
		return named
	}
	return false
}
