package kafka_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
)

// awsAccounts holds the secret key and the session token of each access key that the stand-in for MSK knows.
var awsAccounts = map[string][2]string{
	"AKIDWORKER": {"s3cret/of+AWS", "session+token/="}, "AKIDPROFILE": {"s3cret-of-profile"}, "AKIDROLE": {"s3cret-of-role", "role-token"},
}

// signerOf checks a request for kafka-cluster:Connect by Signature Version 4, and returns its access key or "".
func signerOf(host string, query url.Values) string {
	signature, date := query.Get("X-Amz-Signature"), query.Get("X-Amz-Date")
	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	accessKey, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	account, known := awsAccounts[accessKey]
	if !known || query.Get("X-Amz-Security-Token") != account[1] || query.Get("Action") != "kafka-cluster:Connect" || query.Get("X-Amz-Expires") != "900" ||
		scope != fmt.Sprintf("%.8s/eu-west-1/kafka-cluster/aws4_request", date) {
		return ""
	}
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), host, sha256.Sum256(nil))
	key := []byte("AWS4" + account[0])
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != signature {
		return ""
	}
	return accessKey
}

// signerOfMessage reads the first message of AWS_MSK_IAM or of OAUTHBEARER.
func signerOfMessage(broker, message string) string {
	if token, ok := strings.CutPrefix(message, "n,,\x01auth=Bearer "); ok {
		text, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(token, "\x01"))
		signed, err := url.Parse(string(text))
		if err != nil || signed.Host != "kafka.eu-west-1.amazonaws.com" {
			return ""
		}
		return signerOf(signed.Host, signed.Query())
	}
	var fields map[string]string
	if json.Unmarshal([]byte(message), &fields) != nil || fields["version"] != "2020_10_22" || fields["host"] != broker {
		return ""
	}
	query := url.Values{"Action": {fields["action"]}}
	for _, name := range []string{"Algorithm", "Credential", "Date", "Expires", "Security-Token", "Signature", "SignedHeaders"} {
		if value := fields["x-amz-"+strings.ToLower(name)]; value != "" {
			query.Set("X-Amz-"+name, value)
		}
	}
	return signerOf(broker, query)
}

// These two messages are the output of aws-msk-iam-auth 2.4.0.
func TestTheStandInForMSKTakesWhatAWSsLibrarySends(t *testing.T) {
	const (
		broker  = "b-1.shop.c2.kafka.eu-west-1.amazonaws.com"
		payload = `{"x-amz-date":"20261231T120326Z","x-amz-signedheaders":"host","x-amz-signature":"eeb5d90270d6aec8c3661edcf2be4c138976ebd8062d8cafc723366474a7666e",` +
			`"host":"` + broker + `","action":"kafka-cluster:Connect","x-amz-expires":"900","x-amz-security-token":"session+token/=","version":"2020_10_22",` +
			`"x-amz-algorithm":"AWS4-HMAC-SHA256","x-amz-credential":"AKIDWORKER/20261231/eu-west-1/kafka-cluster/aws4_request","user-agent":"java"}`
		token = "https://kafka.eu-west-1.amazonaws.com?Action=kafka-cluster%3AConnect&X-Amz-Security-Token=session%2Btoken%2F%3D&X-Amz-Algorithm=AWS4-HMAC-SHA256" +
			"&X-Amz-Date=20261231T120326Z&X-Amz-SignedHeaders=host&X-Amz-Expires=900&X-Amz-Credential=AKIDWORKER%2F20261231%2Feu-west-1%2Fkafka-cluster%2Faws4_request" +
			"&X-Amz-Signature=5b73c5d9bacd9a65f6eae1abb4ae0ea203cccaaa40f562eaab5408447dc17e2d&User-Agent=aws-msk-iam-auth%2F2.4.0"
	)
	expect(t, "the payload's signer", signerOfMessage(broker, payload), "AKIDWORKER")
	expect(t, "the token's signer", signerOfMessage(broker, "n,,\x01auth=Bearer "+base64.RawURLEncoding.EncodeToString([]byte(token))), "AKIDWORKER")
	expect(t, "a changed payload's signer", signerOfMessage(broker, strings.Replace(payload, "0326Z", "0327Z", 1)), "")
}

// startMSK starts a broker that accepts logins from one access key, and counts them.
func startMSK(t *testing.T, accessKey string) (cluster, *atomic.Int64) {
	fake, c := startFake(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	logins := new(atomic.Int64)
	fake.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	fake.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		message, reply := string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if signerOfMessage("127.0.0.1", message) != accessKey {
			reply.ErrorCode = kerr.SaslAuthenticationFailed.Code
			return reply, nil, true
		}
		logins.Add(1)
		if message[0] == '{' {
			reply.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
		}
		return reply, nil, true
	})
	return c.with("security.protocol", "SASL_PLAINTEXT"), logins
}

func TestIAMLogins(t *testing.T) {
	awstest.ClearSettings(t)
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIDWORKER")
	t.Setenv("AWS_SECRET_ACCESS_KEY", awsAccounts["AKIDWORKER"][0])
	t.Setenv("AWS_SESSION_TOKEN", awsAccounts["AKIDWORKER"][1])
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", testcert.File(t, "[msk]\naws_access_key_id=AKIDPROFILE\naws_secret_access_key=s3cret-of-profile\n"+
		"[stale]\naws_access_key_id=AKIDPROFILE\naws_secret_access_key=s3cret-of-old\n"))
	t.Setenv("AWS_ENDPOINT_URL", awstest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "arn:aws:iam::1:role/cdc" || r.FormValue("ExternalId") != "shop" || !strings.Contains(r.Header.Get("Authorization"), "/us-east-2/sts/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>AKIDROLE</AccessKeyId><SecretAccessKey>s3cret-of-role</SecretAccessKey>"+
			"<SessionToken>role-token</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>", time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	const library, role = "software.amazon.msk.auth.iam.", `awsRoleArn="arn:aws:iam::1:role/cdc" awsStsRegion="us-east-2"`
	for mechanism, settings := range map[string][3]string{
		"AWS_MSK_IAM": {library + "IAMLoginModule", "sasl.client.callback.handler.class", library + "IAMClientCallbackHandler"},
		"OAUTHBEARER": {"org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule", "sasl.login.callback.handler.class", library + "IAMOAuthBearerLoginCallbackHandler"},
	} {
		for _, c := range []struct{ options, accessKey, refusal string }{
			{"", "AKIDWORKER", ""},
			{"awsProfileName=msk awsDebugCreds=true", "AKIDPROFILE", ""},
			{role + " awsRoleExternalId=shop", "AKIDROLE", ""},
			{"awsProfileName=stale", "AKIDPROFILE", "kafka-cluster:Connect"},
			{"awsProfileName=absent", "AKIDWORKER", "absent"},
			{role, "AKIDWORKER", "cannot assume the role"},
		} {
			msk, logins := startMSK(t, c.accessKey)
			msk = msk.with("sasl.mechanism", mechanism, "sasl.jaas.config", settings[0]+" required "+c.options+";", settings[1], settings[2])
			_, adminErr := msk.client(t).Metadata(testCtx(t), nil)
			adminLogins := logins.Load()
			writeErr := msk.producer(t).Write(testCtx(t), messageTo(connect.TopicPartition{Topic: "orders"}, "hello"))
			if c.refusal != "" {
				expectPermanent(t, adminErr, c.refusal)
				expectPermanent(t, writeErr, c.refusal)
			} else if adminErr != nil || writeErr != nil || adminLogins == 0 || logins.Load() == adminLogins {
				t.Errorf("%s %s: %v, %v after %d logins", mechanism, c.options, adminErr, writeErr, logins.Load())
			}
		}
	}
}
