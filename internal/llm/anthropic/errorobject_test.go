package anthropic

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnErrorObjectIsToldFromAnAnswerInJSON(t *testing.T) {
	for text, want := range map[string]bool{
		`API Error: 502 {"error":{"message":"upstream failed"}}`: true,
		`[{"error":{"code":503,"status":"UNAVAILABLE"}}]`:        true,
		"```json\n{\"error\": \"busy\"}\n```":                    true,
		`{"object":"error","message":"The engine is dead."}`:     true,
		`{"statusCode":502,"message":"Bad gateway"}`:             true,
		`{"detail":"Internal Server Error"}`:                     true,
		`{"error":false,"rows":3}`:                               false,
		`{"error":"","code":200}`:                                false,
		`{"errors":12,"warnings":3}`:                             false,
		`I replaced } with {`:                                    false,
	} {
		assert.Equal(t, want, IsErrorObject(text), text)
	}
}
