package store

import (
	"cmp"
	"math"
	"net"
	"net/url"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// hadoopSettings are those of Hadoop's file system for OSS.
type hadoopSettings struct {
	endpoint   objectstore.Endpoint
	keys       awsauth.Options
	protection objectstore.Protection
	proxy      *url.URL
}

func (h *hadoopSettings) Define(d *connect.ConfigDef) {
	h.keys.Settings.Keys = "fs.oss.accessKeyId and fs.oss.accessKeySecret"
	var secure bool
	var address, region, acl string
	d.String(&address, "fs.oss.endpoint", "Endpoint of the bucket's region, such as oss-cn-hangzhou.aliyuncs.com, or the bucket's custom domain.")
	d.Bool(&secure, "fs.oss.connection.secure.enabled", "Use HTTPS, unless the endpoint has a scheme.").Default("true")
	connect.Parsed(d, &region, "fs.oss.region", "Region for which requests are signed. Default: the region of the endpoint.",
		matching(regionPattern, "expected a region such as cn-hangzhou"))
	d.String(&h.keys.AccessKey, "fs.oss.accessKeyId", "Access key.")
	d.Password(&h.keys.SecretKey, "fs.oss.accessKeySecret", "Secret key.")
	d.Password(&h.keys.SessionToken, "fs.oss.securityToken", "Token of temporary keys.")
	connect.Enum(d, &h.protection.Encryption, "fs.oss.server-side-encryption-algorithm",
		"Server-side encryption. For KMS, set the bucket's default.", types.ServerSideEncryptionAes256)
	connect.Enum(d, &acl, "fs.oss.acl.default", "Access list of each object.", "Default", "Private", "PublicRead", "PublicReadWrite")
	d.Unsupported(ossProviderSetting, "remove it and set fs.oss.accessKeyId and fs.oss.accessKeySecret",
		"org.apache.hadoop.fs.aliyun.oss.AliyunCredentialsProvider")
	h.defineProxy(d)
	d.Rule(func() {
		h.protection.MustConfirm = h.protection.Encryption != ""
		h.protection.ACL = map[string]types.ObjectCannedACL{
			"Private": types.ObjectCannedACLPrivate, "PublicRead": types.ObjectCannedACLPublicRead,
			"PublicReadWrite": types.ObjectCannedACLPublicReadWrite,
		}[acl]
		scheme := "http"
		if secure {
			scheme = "https"
		}
		var err error
		h.endpoint, err = objectstore.ParseOSSEndpoint(address, scheme)
		if err != nil {
			d.Reject("fs.oss.endpoint", err.Error())
		}
		h.endpoint.Region = cmp.Or(region, h.endpoint.Region)
	})
}

func (h *hadoopSettings) defineProxy(d *connect.ConfigDef) {
	var host, user, password string
	var port int
	d.String(&host, "fs.oss.proxy.host", "Host of an HTTP proxy. Without one, HTTPS_PROXY applies.")
	d.Int(&port, "fs.oss.proxy.port", "Port of the proxy.").Default("80")
	d.String(&user, "fs.oss.proxy.username", "User at the proxy.")
	d.Password(&password, "fs.oss.proxy.password", "Password at the proxy.")
	d.Rule(func() {
		if host == "" {
			return
		}
		if port < 1 || port > math.MaxUint16 {
			d.Reject("fs.oss.proxy.port", "expected a port from 1 to 65535")
			return
		}
		var err error
		h.proxy, err = objectstore.ParseProxy("http://"+net.JoinHostPort(host, strconv.Itoa(port)), user, password)
		if err != nil {
			d.Reject("fs.oss.proxy.host", "expected a bare host name")
		}
	})
}
