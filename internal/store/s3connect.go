package store

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"guardsmith/internal/fault"
)

// s3Location is a parsed s3://bucket/prefix?endpoint=URL&region=NAME.
type s3Location struct {
	name string
	// prefix is empty or ends in a slash.
	prefix   string
	endpoint string
	region   string
	// instanceRole allows asking the machine's metadata service for credentials.
	instanceRole bool
}

func (l s3Location) String() string { return "s3://" + l.name + "/" + l.prefix }

// parseS3Location never repeats the location, which may hold a misplaced secret.
func parseS3Location(location string) (s3Location, error) {
	refuse := func(cause string) (s3Location, error) {
		return s3Location{}, fault.Inputf("the store's URL %s", cause).
			WithFix("Write it like s3://bucket/prefix?endpoint=http://host:8333&region=NAME, " +
				"and put the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.Port() != "" || u.User != nil || u.Fragment != "" {
		return refuse("does not start with s3:// and a bucket's name alone")
	}
	l := s3Location{name: u.Host}
	prefix := strings.Trim(u.Path, "/")
	if prefix != "" {
		if CheckKey(prefix) != nil {
			return refuse("has a prefix with an empty part, a part that starts with a dot, or a backslash")
		}
		l.prefix = prefix + "/"
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return refuse("has a query that cannot be read")
	}
	for name, values := range query {
		switch {
		case len(values) > 1:
			return refuse("gives a parameter twice")
		case name == "endpoint":
			l.endpoint = values[0]
			if !isPlainHTTPURL(l.endpoint) {
				return refuse("has an endpoint that is not a plain http or https URL")
			}
		case name == "region":
			l.region = values[0]
		case name == "instance_role":
			l.instanceRole, err = strconv.ParseBool(values[0])
			if err != nil {
				return refuse("has an instance_role that is neither true nor false")
			}
		default:
			return refuse("has a parameter other than endpoint, region and instance_role")
		}
	}
	return l, nil
}

func isPlainHTTPURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// connect finds credentials where AWS's own tools do, but for the metadata service:
// a machine's role is used only when the location asks for it.
func (l s3Location) connect(ctx context.Context) (*s3.Client, error) {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(l.region),
		// The mode "auto", which a variable can choose, asks the metadata service too.
		awsconfig.WithDefaultsMode(aws.DefaultsModeStandard),
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConnsPerHost = t.MaxIdleConns
		})),
	}
	if !l.instanceRole {
		options = append(options, awsconfig.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) {
			o.Client = noMetadata{}
		}))
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fault.Inputf("store %s: %w", l, err).WithFix("Correct the AWS_ variables or the files in ~/.aws")
	}
	const setKeys = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; to use an EC2 machine's role, " +
		"add instance_role=true to the store's URL"
	if _, err := settings.Credentials.Retrieve(ctx); errors.Is(err, errNoMetadata) {
		return nil, fault.Inputf("store %s: there are no AWS credentials", l).WithFix(setKeys)
	} else if err != nil {
		return nil, fault.New(fault.Blocked, "store %s: %w", l, err).WithFix(setKeys)
	}
	return s3.NewFromConfig(settings, l.configure), nil
}

func (l s3Location) configure(o *s3.Options) {
	o.Region = cmp.Or(o.Region, "us-east-1")
	if l.endpoint != "" {
		o.BaseEndpoint = &l.endpoint
	}
	o.UsePathStyle = o.BaseEndpoint != nil
	// Many servers other than AWS's refuse the SDK's trailing checksums.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.HTTPSignerV4 = signer{o.HTTPSignerV4}
	// These retries cover a dropped connection and a busy key. An outage is the caller's to wait out.
	o.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(r *retry.StandardOptions) {
		r.Backoff = retry.BackoffDelayerFunc(retryDelay)
		r.RateLimiter = ratelimit.None
		r.Retryables = append(r.Retryables,
			retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
	}), "ConditionalRequestConflict")
}

// retryDelay outlasts the second within which Cloudflare R2 and Google Cloud Storage refuse
// another write of the same key.
func retryDelay(_ int, err error) (time.Duration, error) {
	jitter := rand.N(500 * time.Millisecond)
	if statusOf(err) == http.StatusTooManyRequests {
		return time.Second + jitter, nil
	}
	return jitter, nil
}

var errNoMetadata = errors.New("the instance metadata service is not to be asked")

type noMetadata struct{}

func (noMetadata) GetMetadata(
	context.Context, *imds.GetMetadataInput, ...func(*imds.Options),
) (*imds.GetMetadataOutput, error) {
	return nil, errNoMetadata
}
