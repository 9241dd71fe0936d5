package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// objects is the part of a hosted store that providers have in common.
type objects struct {
	sync.Mutex
	data map[string]string
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
}

func (o *objects) serve(w http.ResponseWriter, r *http.Request, onlyIfAbsent bool) {
	data, exists := o.data[r.URL.Path]
	switch {
	case r.Method == http.MethodDelete:
		delete(o.data, r.URL.Path)
	case r.Method == http.MethodPut && onlyIfAbsent && exists:
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		o.data[r.URL.Path] = string(body)
	case !exists:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	default:
		fmt.Fprint(w, data)
	}
}

var authorization = regexp.MustCompile(
	`^((AWS4|GOOG4)-HMAC-SHA256) Credential=dummy/([^,]+), SignedHeaders=([^,]+), Signature=(\w+)$`)

// isSigned checks a signature of version 4, in Amazon's spelling or in Google's.
func isSigned(r *http.Request) bool {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	algorithm, scope, names := parts[1], parts[3], parts[4]
	prefix := map[string]string{"AWS4": "x-amz-", "GOOG4": "x-goog-"}[parts[2]]
	r.Header.Set("Host", r.Host)
	path, query, _ := strings.Cut(r.RequestURI, "?")
	canonical := r.Method + "\n" + path + "\n" + query + "\n"
	for name := range strings.SplitSeq(names, ";") {
		canonical += name + ":" + r.Header.Get(name) + "\n"
	}
	canonical += "\n" + names + "\n" + r.Header.Get(prefix+"content-sha256")
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	key := []byte(parts[2] + "dummy")
	for part := range strings.SplitSeq(scope, "/") {
		key = sign(key, part)
	}
	date := r.Header.Get(prefix + "date")
	text := fmt.Sprintf("%s\n%s\n%s\n%x", algorithm, date, scope, sha256.Sum256([]byte(canonical)))
	return fmt.Sprintf("%x", sign(key, text)) == parts[5]
}

// Google's front end adds to Accept-Encoding. Its store ignores If-None-Match on a write, and
// refuses a request with headers of both spellings.
func TestGoogleCloudStorage(t *testing.T) {
	held := &objects{data: map[string]string{}}
	s := oddServer(t, func(w http.ResponseWriter, r *http.Request) {
		held.Lock()
		defer held.Unlock()
		r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gzip(gfe)")
		switch headers := fmt.Sprint(r.Header); {
		case strings.Contains(headers, "X-Amz-") && strings.Contains(headers, "X-Goog-"):
			refuse(w, http.StatusBadRequest, "ExcessHeaderValues")
		case !isSigned(r):
			refuse(w, http.StatusForbidden, "SignatureDoesNotMatch")
		default:
			held.serve(w, r, r.Header.Get("x-goog-if-generation-match") == "0")
		}
	})
	const key = "jobs/a run/é+1"
	created, err := s.Create(t.Context(), key, []byte("first"))
	require.NoError(t, err)
	require.True(t, created)

	// A writer that looked before the first write arrived.
	b := s.(*bucket)
	created, err = b.putIfAbsent(t.Context(), key, []byte("second"), condition(b.honoured.Load()))
	require.NoError(t, err)
	require.False(t, created)
	requireHolds(t, s, key, "first")
	require.NoError(t, s.Put(t.Context(), key, []byte("third")))
	require.Equal(t, map[string]string{"/bucket/" + key: "third"}, held.data)
}

func TestCloudflareR2TakesOneWriteOfAKeyEachSecond(t *testing.T) {
	held, written := &objects{data: map[string]string{}}, map[string]time.Time{}
	s := oddServer(t, func(w http.ResponseWriter, r *http.Request) {
		held.Lock()
		defer held.Unlock()
		if r.Method == http.MethodPut {
			if time.Since(written[r.URL.Path]) < time.Second {
				refuse(w, http.StatusTooManyRequests, "TooManyRequests")
				return
			}
			written[r.URL.Path] = time.Now()
		}
		held.serve(w, r, r.Header.Get("If-None-Match") == "*")
	})
	created, err := s.Create(t.Context(), "key", []byte("first"))
	require.NoError(t, err)
	require.True(t, created)
	require.NoError(t, s.Put(t.Context(), "key", []byte("second")))
	requireHolds(t, s, "key", "second")
}
