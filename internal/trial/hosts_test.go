package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheOperatorCanListAnAddress(t *testing.T) {
	task := []string{
		"*",
		"*:443",
		"b.invalid",
		"*.a.invalid:443",
		"192.0.2.7",
		"192.0.2.7:80",
		"192.0.2.0/24",
		"2001:db8::a",
		"[2001:db8::1]:80",
	}
	assert.Equal(t, []string{"b.invalid", "*.a.invalid:443"}, namesOnly(task))
}
