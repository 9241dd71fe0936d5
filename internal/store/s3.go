package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"guardsmith/internal/fault"
)

const (
	// requestTimeout turns a server that has stopped answering into an outage.
	requestTimeout = 2 * time.Minute
	// probePrefix starts the name of an object that is written twice, to see that the
	// second write is refused. No key can name it.
	probePrefix = ".first-write-check-"
)

// bucket keeps each key as the object of that name under a prefix.
type bucket struct {
	s3Location
	client *s3.Client
	// honoured holds the condition that a probe has found the server to honour.
	honoured atomic.Int32
}

func openS3(ctx context.Context, location string) (Store, error) {
	where, err := parseS3Location(location)
	if err != nil {
		return nil, err
	}
	client, err := where.connect(ctx)
	if err != nil {
		return nil, err
	}
	b := &bucket{s3Location: where, client: client}
	if err := b.call(ctx, func(ctx context.Context) error {
		_, err := client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
			Bucket: &b.name, Prefix: &b.prefix, MaxKeys: aws.Int32(1),
		})
		return err
	}); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *bucket) Get(ctx context.Context, key string) (data []byte, err error) {
	err = b.onKey(ctx, key, func(ctx context.Context) error {
		data, err = b.get(ctx, key, nil)
		return err
	})
	return data, err
}

// Has asks for one byte, because the answer to HEAD has no body to tell a missing
// key from a missing bucket or a proxy's 404.
func (b *bucket) Has(ctx context.Context, key string) (bool, error) {
	err := b.onKey(ctx, key, func(ctx context.Context) error {
		_, err := b.get(ctx, key, aws.String("bytes=0-0"))
		if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
			return nil // It exists, and is empty.
		}
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (b *bucket) get(ctx context.Context, key string, byteRange *string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &b.name, Key: aws.String(b.prefix + key), Range: byteRange,
	})
	if codeOf(err) == "NoSuchKey" {
		return nil, notFound(key)
	} else if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	if strings.Trim(aws.ToString(object.ETag), `"`) == "" && object.ContentLength != nil && *object.ContentLength == 0 {
		return nil, notFound(key) // SeaweedFS answers so for the folder of other keys.
	}
	return io.ReadAll(object.Body)
}

func (b *bucket) Create(ctx context.Context, key string, data []byte) (created bool, err error) {
	// Looking first saves the upload, and the seconds for which SeaweedFS makes
	// writers of one key queue.
	if found, err := b.Has(ctx, key); found || err != nil {
		return false, err
	}
	err = b.onKey(ctx, key, func(ctx context.Context) error {
		honoured, err := b.probe(ctx)
		if err == nil {
			created, err = b.putIfAbsent(ctx, key, data, honoured)
		}
		return err
	})
	return created, err
}

// probe refuses a server that ignores every condition, as older ones do. There a
// second result would silently replace one that a search has already used.
func (b *bucket) probe(ctx context.Context) (condition, error) {
	known := condition(b.honoured.Load())
	if known != unknownCondition {
		return known, nil
	}
	for _, candidate := range []condition{ifNoneMatch, ifGenerationZero} {
		honoured, err := b.honours(ctx, candidate)
		// The first attempt has shown that the key may write, so a refusal of the second is of its form.
		status := statusOf(err)
		isUnknown := status == http.StatusNotImplemented ||
			candidate == ifGenerationZero && (status == http.StatusBadRequest || status == http.StatusForbidden)
		if err != nil && !isUnknown {
			return unknownCondition, err
		}
		if honoured {
			b.honoured.Store(int32(candidate))
			return candidate, nil
		}
	}
	return unknownCondition, fault.New(fault.Blocked, "store %s: the server does not honour conditional writes", b).
		WithFix("Use an S3 server that supports If-None-Match on PUT, or a shared folder")
}

func (b *bucket) honours(ctx context.Context, candidate condition) (bool, error) {
	name := probePrefix + rand.Text()
	defer func() { _ = b.delete(ctx, name) }()
	for range 2 {
		created, err := b.putIfAbsent(ctx, name, nil, candidate)
		if !created {
			return err == nil, err
		}
	}
	return false, nil
}

func (b *bucket) putIfAbsent(ctx context.Context, key string, data []byte, how condition) (bool, error) {
	object := b.object(key, data)
	object.IfNoneMatch = aws.String("*")
	_, err := b.client.PutObject(context.WithValue(ctx, conditionKey{}, how), object)
	if statusOf(err) == http.StatusPreconditionFailed {
		return false, nil
	}
	return err == nil, err
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	return b.onKey(ctx, key, func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, b.object(key, data))
		return err
	})
}

func (b *bucket) object(key string, data []byte) *s3.PutObjectInput {
	return &s3.PutObjectInput{Bucket: &b.name, Key: aws.String(b.prefix + key), Body: bytes.NewReader(data)}
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return b.onKey(ctx, key, func(ctx context.Context) error { return b.delete(ctx, key) })
}

func (b *bucket) delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: aws.String(b.prefix + key)})
	if codeOf(err) == "NoSuchKey" {
		return nil
	}
	return err
}

func (b *bucket) List(ctx context.Context, prefix string) ([]string, error) {
	if err := checkPrefix(prefix); err != nil {
		return nil, err
	}
	var keys []string
	request := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: aws.String(b.prefix + prefix)}
	pages := s3.NewListObjectsV2Paginator(b.client, request)
	for pages.HasMorePages() {
		var page *s3.ListObjectsV2Output
		if err := b.call(ctx, func(ctx context.Context) (err error) {
			page, err = pages.NextPage(ctx)
			return err
		}); err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			// Folder markers and the probe are objects, but not keys.
			key := strings.TrimPrefix(aws.ToString(object.Key), b.prefix)
			if CheckKey(key) == nil {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (b *bucket) onKey(ctx context.Context, key string, do func(context.Context) error) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	return b.call(ctx, do)
}

// call bounds a request, and classes its error.
func (b *bucket) call(ctx context.Context, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := do(bounded)
	if err == nil || errors.Is(err, ErrNotFound) || fault.ClassOf(err) != fault.Passing {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	code, status := codeOf(err), statusOf(err)
	blocked := fault.New(fault.Blocked, "store %s: %s (HTTP %d)", b, code, status)
	switch {
	case code == "NoSuchBucket" || code == "InvalidBucketName":
		return blocked.WithFix("Create the bucket %q, or correct the store's URL", b.name)
	case code == "AuthorizationHeaderMalformed" || status == http.StatusMovedPermanently:
		return blocked.WithFix("Add the bucket's region to the store's URL, like ?region=eu-west-1")
	case code == "RequestTimeTooSkewed":
		return blocked.WithFix("Set this machine's clock")
	case code == "ExpiredToken", code == "InvalidToken",
		status == http.StatusUnauthorized, status == http.StatusForbidden:
		return blocked.WithFix("Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, " +
			"and that this key may list, read, write and delete in the bucket")
	default:
		// Not %w, or this request's own deadline would be mistaken for the caller's.
		return fault.New(fault.Passing, "store %s: %s", b, err.Error()).
			WithFix("Check that the S3 server is up, and that the store's URL names it")
	}
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func statusOf(err error) int {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}
