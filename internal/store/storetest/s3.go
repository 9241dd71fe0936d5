// Package storetest gives tests a real S3 server: SeaweedFS, on loopback. It can be
// stopped and started again with its data, to stage an outage.
package storetest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

const (
	// Bucket exists on every server that StartS3 returns.
	Bucket    = "guardsmith"
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
	// startTimeout is generous because the machine may be busy. A start takes about
	// 23 s, nearly all of it idle.
	startTimeout = 3 * time.Minute
)

var services = []string{"master", "volume", "filer", "s3"}

// S3 is a running server. Its methods are not for concurrent use.
type S3 struct {
	// Endpoint is the server's URL, which a restart keeps.
	Endpoint string

	t       testing.TB
	program string
	dir     string
	args    []string
	process *os.Process
	exited  chan struct{}
}

// StartS3 starts a server that lasts until the test ends. It needs weed on PATH.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	s := &S3{t: t, program: testenv.Program(t, "weed"), dir: t.TempDir()}
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}],
		"actions": ["Admin", "Read", "List", "Write"]}]}`, accessKey, secretKey)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600))
	s.args = []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	ports := freePorts(t, 2*len(services))
	for i, service := range services {
		s.args = append(s.args, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		// No flag moves these, and a killed server leaves them behind.
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + service + "-grpc-" + ports[2*i+1] + ".sock") })
		if service == "s3" {
			s.Endpoint = "http://127.0.0.1:" + ports[2*i]
		}
	}
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// Location returns the location of a store under a prefix in Bucket.
func (s *S3) Location(prefix string) string {
	return "s3://" + Bucket + "/" + prefix + "?endpoint=" + s.Endpoint
}

// Env returns the NAME=value pairs with which a process reaches the server and
// finds none of the developer's own AWS settings.
func (s *S3) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Setenv applies Env to this process until t ends.
func (s *S3) Setenv(t testing.TB) {
	for _, pair := range s.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Stop kills the server, as a crash would.
func (s *S3) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
		s.process = nil
	}
}

// Start starts a stopped server, and returns when it can be read and written.
func (s *S3) Start() {
	s.t.Helper()
	if s.process != nil {
		return
	}
	log, err := os.Create(filepath.Join(s.dir, "weed.log"))
	require.NoError(s.t, err)
	defer log.Close()
	cmd := exec.Command(s.program, s.args...)
	cmd.Dir = s.dir
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}
	cmd.SysProcAttr = diesWithParent()
	require.NoError(s.t, cmd.Start())
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	if err := s.awaitReady(); err != nil {
		output, _ := os.ReadFile(log.Name())
		s.t.Fatalf("weed did not start: %v\n%s", err, output[max(0, len(output)-4000):])
	}
}

func (s *S3) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	client := s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	// SeaweedFS 4.18 takes one write and then holds all others for 15 s.
	for written := 0; ; {
		// After a restart the bucket exists, so only the write below says anything.
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
		_, err := client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: aws.String(Bucket), Key: aws.String(".ready"), Body: strings.NewReader("ready"),
		})
		if err == nil {
			written++
			if written == 2 {
				return nil
			}
			continue
		}
		select {
		case <-s.exited:
			return fmt.Errorf("it exited: %w", err)
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// freePorts picks ports below the range that the system gives to outgoing
// connections, so that none is taken while the server is stopped.
func freePorts(t testing.TB, n int) []string {
	const first, count = 20000, 12000
	var ports []string
	start := int(time.Now().UnixMicro() % count)
	for i := 0; i < count && len(ports) < n; i++ {
		port := strconv.Itoa(first + (start+i)%count)
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			require.NoError(t, listener.Close())
			ports = append(ports, port)
		}
	}
	require.Len(t, ports, n, "free loopback ports")
	return ports
}
