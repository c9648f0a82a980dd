package objectstore

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

const (
	accessDenied  = "AccessDenied"
	notFound      = "NotFound" // of a HEAD
	noSuchUpload  = "NoSuchUpload"
	fileImmutable = "FileImmutable"
)

// transientCodes are the codes of S3 and OSS that are transient, although their status is that of a refusal.
var transientCodes = map[string]bool{
	// The request was slow, or damaged on its way.
	"RequestTimeout": true, "IncompleteBody": true, "ConnectionClosedByRequester": true,
	"BadDigest": true, "InvalidDigest": true, "XAmzContentSHA256Mismatch": true,
	// It was held up, or the machine's clock jumped. The SDK goes by the store's clock from then on.
	"RequestTimeTooSkewed": true,
	// It conflicted with another request.
	"OperationAborted": true, "ConditionalRequestConflict": true,
	// An upload is gone if it was completed but the reply was lost, or if another
	// writer took it for abandoned and aborted it.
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

func errorCode(err error) string { return awsauth.ReplyOf(err).Code }

// IsDenied reports whether the store knows the credentials, but does not let them do what was asked.
func IsDenied(err error) bool {
	return errorCode(err) == accessDenied && !errors.As(err, new(awsauth.Error))
}

// IsMissing reports whether a read failed because the object does not exist.
func IsMissing(err error) bool { return errorCode(err) == "NoSuchKey" }

// explain adds the cause and the remedy to an error, or marks it as retriable.
func (o *Options) explain(a action, key string, err error) error {
	if err == nil {
		return nil
	}
	if explained, ok := errors.AsType[awsauth.Error](err); ok {
		return explained
	}
	if problem := o.permanentProblem(a, key, err); problem != "" {
		return fmt.Errorf("%s: %w", problem, err)
	}
	suspects := "the store and " + o.Settings.Endpoint
	if errorCode(err) == "RequestTimeTooSkewed" {
		suspects = "this machine's clock"
	}
	return connect.Retriable(fmt.Errorf("cannot %s %s in %s for now; nothing is lost, but if this lasts check %s: %w", a.verb, key, o.describe(), suspects, err))
}

// permanentProblem returns "" for a transient error.
func (o *Options) permanentProblem(a action, key string, err error) string {
	names, reply := &o.Settings, awsauth.ReplyOf(err)
	if transientCodes[reply.Code] || reply.IsThrottling() {
		return ""
	}
	if problem := o.problemOfCode(a, key, reply); problem != "" {
		return problem
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return "the certificate of " + o.describe() + " is not trusted; correct " + names.Endpoint + ", or name its CA in AWS_CA_BUNDLE"
	case errors.Is(err, http.ErrSchemeMismatch):
		return o.describe() + " does not use TLS; start " + names.Endpoint + " with http://"
	case errors.Is(err, errProxyRefuses) || reply.Status == http.StatusProxyAuthRequired:
		return "the proxy does not let requests through to " + o.describe() + "; check " + names.Proxy
	case reply.IsRefusal():
		return fmt.Sprintf("%s refuses to %s %s; check %s, and that the store has the encryption and access list asked for",
			o.describe(), a.verb, key, names.Address)
	}
	return ""
}

// problemOfCode knows the permanent codes that have a remedy of their own.
func (o *Options) problemOfCode(a action, key string, reply awsauth.Reply) string {
	names := &o.Settings
	switch reply.Code {
	case "NoSuchKey":
		return key + " is not in " + o.describe()
	case "NoSuchBucket":
		return o.missingBucket()
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidSecurityToken":
		return o.describe() + " refuses the credentials; correct " + o.Credentials.Settings.Keys
	case accessDenied, "Forbidden": // the reply to a HEAD has no code of its own
		return fmt.Sprintf("%s denies access to %s; grant %s", o.describe(), key, o.rightsFor(a, reply))
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Sprintf("%s is not in region %s; correct %s", o.describe(), o.Endpoint.Region, names.Region)
	case "AccessControlListNotSupported":
		return o.describe() + " takes no access lists; remove " + names.ACL
	case "AccountProblem", "AllAccessDisabled", "UserDisable":
		return "the account that owns " + o.describe() + " is disabled; ask the store's provider"
	case "InvalidObjectState":
		return key + " in " + o.describe() + " is archived; restore it"
	case "PublicEndpointForbidden":
		return "OSS does not serve " + o.describe() + " over its public endpoint; set " + names.Endpoint + " to the internal one, or to a custom domain"
	case fileImmutable:
		return fmt.Sprintf("the retention policy of %s does not let the sink %s %s; land the records below another %s", o.describe(), a.verb, key, names.Directory)
	}
	if strings.HasPrefix(reply.Code, "KMS.") && reply.IsRefusal() {
		keys := "the bucket's default key"
		if names.KMSKey != "" {
			keys = names.KMSKey + " or " + keys
		}
		return "the KMS key of " + o.describe() + " cannot be used; enable it, or correct " + keys
	}
	return ""
}

// rightsFor adds the rights that encryption and access lists need. Only the reply tells of a bucket's default key.
func (o *Options) rightsFor(a action, denial awsauth.Reply) string {
	rights := a.grant + " there"
	if a == writeAction && o.Protection.ACL != "" {
		rights += ", with s3:PutObjectAcl"
	}
	usesKMS := o.Protection.UsesKMS() || strings.Contains(denial.Message, "kms:")
	if usesKMS && a == writeAction {
		rights += ", and kms:GenerateDataKey and kms:Decrypt on the key"
	} else if usesKMS && a == readAction {
		rights += ", and kms:Decrypt on the key"
	}
	return rights
}

func (o *Options) missingBucket() string {
	if o.Endpoint.Addressing == CustomDomain {
		return o.describe() + " is not found; " + o.customDomainRemedy()
	}
	return o.describe() + " does not exist; create it or correct " + o.Settings.Bucket
}

func (o *Options) customDomainRemedy() string {
	return o.Settings.Endpoint + " counts as a custom domain, so bind it to the bucket; if it serves many buckets, put " + o.Bucket + ". before it"
}

// describe names the bucket in an error.
func (o *Options) describe() string {
	if o.Endpoint.URL == "" {
		return "bucket " + o.Bucket
	}
	return "bucket " + o.Bucket + " at " + o.Endpoint.URL
}
