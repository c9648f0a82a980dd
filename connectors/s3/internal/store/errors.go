package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	accessDenied  = "AccessDenied"
	notFound      = "NotFound" // of a HEAD
	noSuchUpload  = "NoSuchUpload"
	fileImmutable = "FileImmutable"
)

// passingCodes are the codes of S3 and OSS that pass although their status is that of a refusal.
var passingCodes = map[string]bool{
	// The request was slow, or damaged on its way.
	"RequestTimeout": true, "IncompleteBody": true, "ConnectionClosedByRequester": true,
	"BadDigest": true, "InvalidDigest": true, "XAmzContentSHA256Mismatch": true,
	// It was held up, or the machine's clock jumped. The SDK goes by the store's clock from then on.
	"RequestTimeTooSkewed": true,
	// It met another request.
	"OperationAborted": true, "ConditionalRequestConflict": true,
	// An upload is also gone when the reply to its completion was lost, and its
	// parts go when a former owner takes it for abandoned.
	noSuchUpload: true, "InvalidPart": true, "FilePartStale": true,
	// A restart gets new temporary keys.
	"ExpiredToken": true, "TokenRefreshRequired": true, "SecurityTokenExpired": true,
	// The key service is busy.
	"KMS.ThrottlingException": true, "KMS.KMSInternalException": true, "KMS.DependencyTimeoutException": true, "KMS.KeyUnavailableException": true,
}

var errProxyRefuses = errors.New("the proxy refuses to connect")

// action is what a request was for, and the right that it needs.
type action struct{ verb, grant string }

var (
	writeAction       = action{"write", "s3:PutObject and s3:AbortMultipartUpload"}
	tagAction         = action{"tag", "s3:PutObjectTagging"}
	readAction        = action{"read", "s3:GetObject"}
	listAction        = action{"list", "s3:ListBucket"}
	deleteAction      = action{"delete", "s3:DeleteObject"}
	listUploadsAction = action{"list", "s3:ListBucketMultipartUploads"}
)

// explain adds the cause and the remedy to an error, or marks it as retriable.
func (b *bucket) explain(a action, key string, err error) error {
	if err == nil {
		return nil
	}
	if explained, ok := errors.AsType[credentialsError](err); ok {
		return explained
	}
	if problem := b.lastingProblem(a, key, err); problem != "" {
		return fmt.Errorf("%s: %w", problem, err)
	}
	suspects := "the store and " + b.config.names.endpoint
	if errorCode(err) == "RequestTimeTooSkewed" {
		suspects = "this machine's clock"
	}
	return connect.Retriable(fmt.Errorf("cannot %s %s in %s for now; nothing is lost, but if this lasts check %s: %w", a.verb, key, b.place(), suspects, err))
}

// lastingProblem returns "" for an error that may pass by itself.
func (b *bucket) lastingProblem(a action, key string, err error) string {
	names, code, status := &b.config.names, errorCode(err), answerOf(err)
	if passingCodes[code] || isThrottling(code) {
		return ""
	}
	if problem := b.problemOfCode(a, key, err); problem != "" {
		return problem
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return "the certificate of " + b.place() + " is not trusted; correct " + names.endpoint + ", or name its CA in AWS_CA_BUNDLE"
	case errors.Is(err, http.ErrSchemeMismatch):
		return b.place() + " does not use TLS; start " + names.endpoint + " with http://"
	case errors.Is(err, errProxyRefuses) || status == http.StatusProxyAuthRequired:
		return "the proxy does not let requests through to " + b.place() + "; check " + names.proxy
	case isRefusal(status):
		return fmt.Sprintf("%s refuses to %s %s; check %s, and that the store has the encryption and access list asked for",
			b.place(), a.verb, key, names.address)
	}
	return ""
}

// problemOfCode knows the lasting codes that have a remedy of their own.
func (b *bucket) problemOfCode(a action, key string, err error) string {
	names, code := &b.config.names, errorCode(err)
	switch code {
	case "NoSuchBucket":
		return b.missing()
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidSecurityToken":
		return b.place() + " refuses the credentials; correct " + names.keys
	case accessDenied, "Forbidden": // the reply to a HEAD has no code of its own
		return fmt.Sprintf("%s denies access to %s; grant %s", b.place(), key, b.rightsFor(a, err))
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Sprintf("%s is not in region %s; correct %s", b.place(), b.config.region, names.region)
	case "AccessControlListNotSupported":
		return b.place() + " takes no access lists; remove " + names.acl
	case "AccountProblem", "AllAccessDisabled", "UserDisable":
		return "the account that owns " + b.place() + " is disabled; ask the store's provider"
	case "InvalidObjectState":
		return key + " in " + b.place() + " is archived; restore it"
	case "PublicEndpointForbidden":
		return "OSS does not serve " + b.place() + " over its public endpoint; set " + names.endpoint + " to the internal one, or to a custom domain"
	case fileImmutable:
		return fmt.Sprintf("the retention policy of %s does not let the sink %s %s; land the records below another topics.dir", b.place(), a.verb, key)
	}
	if strings.HasPrefix(code, "KMS.") && isRefusal(answerOf(err)) {
		return "the KMS key of " + b.place() + " cannot be used; enable it, or correct s3.sse.kms.key.id or the bucket's default key"
	}
	return ""
}

// rightsFor adds the rights that encryption and access lists need. Only the reply tells of a bucket's default key.
func (b *bucket) rightsFor(a action, denial error) string {
	p, rights := &b.config.protection, a.grant+" there"
	if a == writeAction && p.acl != "" {
		rights += ", with s3:PutObjectAcl"
	}
	if usesKMS := p.usesKMS() || strings.Contains(errorMessage(denial), "kms:"); usesKMS && a == writeAction {
		rights += ", and kms:GenerateDataKey and kms:Decrypt on the key"
	} else if usesKMS && a == readAction {
		rights += ", and kms:Decrypt on the key"
	}
	return rights
}

func isThrottling(code string) bool {
	_, known := retry.DefaultThrottleErrorCodes[code]
	return known
}

// statusClientClosed is what MinIO and nginx answer to a request that broke off.
const statusClientClosed = 499

func isRefusal(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusTemporaryRedirect, statusClientClosed:
		return false
	case http.StatusNotImplemented:
		return true
	}
	return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
}

func errorCode(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorCode()
	}
	return ""
}

func errorMessage(err error) string {
	if reply, ok := errors.AsType[smithy.APIError](err); ok {
		return reply.ErrorMessage()
	}
	return ""
}

func (b *bucket) missing() string {
	if b.config.addressing == bucketImplied {
		return b.place() + " is not found; " + b.customDomainRemedy()
	}
	return b.place() + " does not exist; create it or correct " + b.config.names.bucket
}

func (b *bucket) customDomainRemedy() string {
	return b.config.names.endpoint + " counts as a custom domain, so bind it to the bucket; if it serves many buckets, put " + b.config.bucket + ". before it"
}

func (b *bucket) place() string {
	if b.config.endpoint == "" {
		return "bucket " + b.config.bucket
	}
	return "bucket " + b.config.bucket + " at " + b.config.endpoint
}
