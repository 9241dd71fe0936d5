package store

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// condition is one way to ask that a write replace nothing. A request's context carries it to the signer.
type condition int32

const (
	unknownCondition condition = iota
	ifNoneMatch
	// ifGenerationZero is Google Cloud Storage's. That server ignores If-None-Match on a write,
	// and takes its own condition only under its own signature.
	ifGenerationZero
)

type conditionKey struct{}

// signer leaves Accept-Encoding out of a signature. Google Cloud Storage, like some
// proxies, rewrites that header before the signature is checked.
type signer struct{ amazon s3.HTTPSignerV4 }

func (s signer) SignHTTP(
	ctx context.Context, keys aws.Credentials, r *http.Request, payloadHash, service, region string,
	at time.Time, options ...func(*v4.SignerOptions),
) error {
	if ctx.Value(conditionKey{}) == ifGenerationZero {
		signGoogleFirstWrite(r, keys, payloadHash, at)
		return nil
	}
	r.Header.Del("Accept-Encoding")
	defer r.Header.Set("Accept-Encoding", "identity")
	return s.amazon.SignHTTP(ctx, keys, r, payloadHash, service, region, at, options...)
}

func signGoogleFirstWrite(r *http.Request, keys aws.Credentials, payloadHash string, at time.Time) {
	const algorithm = "GOOG4-HMAC-SHA256"
	stamp := at.UTC().Format("20060102T150405Z")
	scope := at.UTC().Format("20060102") + "/auto/storage/goog4_request"
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Amz-") || name == "If-None-Match" {
			r.Header.Del(name)
		}
	}
	names := "host"
	headers := "host:" + cmp.Or(r.Host, r.URL.Host) + "\n"
	for _, header := range [][2]string{
		{"x-goog-content-sha256", payloadHash}, {"x-goog-date", stamp}, {"x-goog-if-generation-match", "0"},
	} {
		r.Header.Set(header[0], header[1])
		names = names + ";" + header[0]
		headers = headers + header[0] + ":" + header[1] + "\n"
	}
	canonical := strings.Join(
		[]string{r.Method, r.URL.EscapedPath(), r.URL.Query().Encode(), headers, names, payloadHash}, "\n")
	toSign := strings.Join([]string{algorithm, stamp, scope, hashOf([]byte(canonical))}, "\n")

	signature := []byte("GOOG4" + keys.SecretAccessKey)
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	r.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x",
		algorithm, keys.AccessKeyID, scope, names, signature))
}
