package store

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/fault"
	"guardsmith/internal/store/storetest"
)

// isolateAWS clears the developer's AWS settings, and stands in for the instance
// metadata service. It returns the count of requests to that service.
func isolateAWS(t *testing.T) *atomic.Int32 {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	var requests atomic.Int32
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		if strings.HasSuffix(r.URL.Path, "/role") {
			fmt.Fprint(
				w,
				`{"Code": "Success", "AccessKeyId": "role-key", "SecretAccessKey": "dummy", "Expiration": "2999-01-01T00:00:00Z"}`,
			)
		} else {
			fmt.Fprint(w, "role")
		}
	}))
	return &requests
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// oddServer opens a store on a server that lists an empty bucket, and leaves every
// other request to handle.
func oddServer(t *testing.T, handle http.HandlerFunc) Store {
	isolateAWS(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	return open(t, "s3://bucket?endpoint="+serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			fmt.Fprint(w, "<ListBucketResult/>")
		} else {
			handle(w, r)
		}
	}))
}

func TestS3(t *testing.T) {
	isolateAWS(t)
	server := storetest.StartS3(t)
	server.Setenv(t)
	fresh := func(t *testing.T) Store { return open(t, server.Location("stores/"+rand.Text())) }
	conform(t, fresh)

	t.Run("prefixes are apart", func(t *testing.T) {
		require.NoError(t, open(t, server.Location("lab-2")).Put(t.Context(), "key", []byte("x")))
		requireList(t, open(t, server.Location("lab")), "")
		requireHolds(t, open(t, server.Location("")), "lab-2/key", "x")
	})
	t.Run("a list of several pages", func(t *testing.T) {
		s, keys := fresh(t), make([]string, 1010)
		var writers errgroup.Group
		writers.SetLimit(8)
		for i := range keys {
			keys[i] = fmt.Sprintf("records/%04d", i)
			writers.Go(func() error { return s.Put(t.Context(), keys[i], nil) })
		}
		require.NoError(t, writers.Wait())
		requireList(t, s, "records/", keys...)
	})
	t.Run("a refused key", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
		_, err := Open(t.Context(), server.Location(""))
		requireFault(t, err, fault.Blocked, "AWS_SECRET_ACCESS_KEY")
		require.NotContains(t, err.Error(), "wrong-secret")
	})
	t.Run("a missing bucket", func(t *testing.T) {
		_, err := Open(t.Context(), "s3://absent?endpoint="+server.Endpoint)
		requireFault(t, err, fault.Blocked, `Create the bucket "absent"`)
	})
	t.Run("credentials in a shared file", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "credentials")
		profile := fmt.Sprintf(
			"[lab]\naws_access_key_id=%s\naws_secret_access_key=%s\n",
			os.Getenv("AWS_ACCESS_KEY_ID"),
			os.Getenv("AWS_SECRET_ACCESS_KEY"),
		)
		require.NoError(t, os.WriteFile(file, []byte(profile), 0o600))
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
		t.Setenv("AWS_PROFILE", "lab")
		requireList(t, fresh(t), "")
	})
	t.Run("a crash is an outage and loses nothing", func(t *testing.T) {
		s := fresh(t)
		require.NoError(t, s.Put(t.Context(), "key", []byte("paid for")))
		server.Stop()
		_, err := s.Has(t.Context(), "key")
		requireFault(t, err, fault.Passing, "server is up")
		_, err = Open(t.Context(), server.Location(""))
		requireFault(t, err, fault.Passing, "server is up")
		server.Start()
		created, err := s.Create(t.Context(), "key", []byte("again"))
		require.NoError(t, err)
		require.False(t, created)
		requireHolds(t, s, "key", "paid for")
	})
}

func TestTheMetadataServiceIsAskedOnlyOnRequest(t *testing.T) {
	requests := isolateAWS(t)
	t.Setenv("AWS_DEFAULTS_MODE", "auto")
	var signature atomic.Value
	location := "s3://bucket?endpoint=" + serve(t, func(w http.ResponseWriter, r *http.Request) {
		signature.Store(r.Header.Get("Authorization"))
		fmt.Fprint(w, "<ListBucketResult/>")
	})

	_, err := Open(t.Context(), location)
	requireFault(t, err, fault.Input, "AWS_ACCESS_KEY_ID")
	require.Zero(t, requests.Load())

	open(t, location+"&instance_role=true")
	require.Contains(t, signature.Load(), "role-key")
}

func TestAServerThatIgnoresConditionsIsRefused(t *testing.T) {
	s := oddServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		} else if !strings.Contains(r.URL.Path, probePrefix) {
			t.Errorf("%s was written", r.URL.Path)
		}
	})
	_, err := s.Create(t.Context(), "key", nil)
	requireFault(t, err, fault.Blocked, "If-None-Match")
}

func TestAProxysAnswerIsNoMissingKey(t *testing.T) {
	s := oddServer(t, http.NotFound)
	_, err := s.Get(t.Context(), "key")
	requireFault(t, err, fault.Passing, "")
	_, err = s.Has(t.Context(), "key")
	requireFault(t, err, fault.Passing, "")
}

func TestACutBodyIsNoValue(t *testing.T) {
	s := oddServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	})
	_, err := s.Get(t.Context(), "key")
	requireFault(t, err, fault.Passing, "")
}

func TestBadLocationsAreRefusedWithoutEcho(t *testing.T) {
	for _, location := range []string{
		"gs://SECRET", "s3://", "s3://id:SECRET@bucket", "s3://id:SECRET/x@bucket", "s3://host:9000/SECRET", "s3://bucket/../SECRET",
		"s3://bucket?key=SECRET", "s3://bucket?endpoint=SECRET", "s3://bucket?endpoint=http://id:SECRET@s3.invalid",
		"s3://bucket?region=a&region=SECRET", "s3://bucket?instance_role=SECRET",
	} {
		_, err := parseS3Location(location)
		requireFault(t, err, fault.Input, "s3://bucket/prefix")
		require.NotContains(t, err.Error(), "SECRET")
	}
}
