package store

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
)

// anyRegion signs for an endpoint that names none, as Aliyun's own examples for AWS's SDK do.
const anyRegion = "aws-global"

// hadoopSettings are those of Hadoop's file system for OSS.
type hadoopSettings struct {
	endpoint, region string
	keys             identity
	protection       protection
	proxy            *url.URL
}

func (h *hadoopSettings) Define(d *connect.ConfigDef) {
	var secure bool
	var acl string
	d.String(&h.endpoint, "fs.oss.endpoint", "Endpoint of the bucket's region, such as oss-cn-hangzhou.aliyuncs.com.")
	d.Bool(&secure, "fs.oss.connection.secure.enabled", "Use HTTPS, unless the endpoint has a scheme.").Default("true")
	connect.Parsed(d, &h.region, "fs.oss.region", "Region to sign for. The default follows from the endpoint.",
		matching(regionPattern, "expected a region such as cn-hangzhou"))
	d.String(&h.keys.accessKey, "fs.oss.accessKeyId", "Access key.")
	d.Password(&h.keys.secretKey, "fs.oss.accessKeySecret", "Secret key.")
	d.Password(&h.keys.token, "fs.oss.securityToken", "Token of temporary keys.")
	connect.Enum(d, &h.protection.encryption, "fs.oss.server-side-encryption-algorithm",
		"Server-side encryption. For KMS, set the bucket's default.", types.ServerSideEncryptionAes256)
	connect.Enum(d, &acl, "fs.oss.acl.default", "Access list of each object.", "Private", "PublicRead", "PublicReadWrite")
	d.Unsupported(ossProviderSetting, "remove it and set fs.oss.accessKeyId and fs.oss.accessKeySecret",
		"org.apache.hadoop.fs.aliyun.oss.AliyunCredentialsProvider")
	h.defineProxy(d)
	d.Rule(func() {
		h.protection.mustConfirm = h.protection.encryption != ""
		h.protection.acl = map[string]types.ObjectCannedACL{
			"Private": types.ObjectCannedACLPrivate, "PublicRead": types.ObjectCannedACLPublicRead,
			"PublicReadWrite": types.ObjectCannedACLPublicReadWrite,
		}[acl]
		endpoint, region, err := s3Endpoint(h.endpoint, secure)
		if err != nil {
			d.Reject("fs.oss.endpoint", err.Error())
		}
		h.endpoint, h.region = endpoint, cmp.Or(h.region, region)
	})
}

func (h *hadoopSettings) defineProxy(d *connect.ConfigDef) {
	var host, user, password string
	var port int
	d.String(&host, "fs.oss.proxy.host", "Host of an HTTP proxy. Without one, HTTPS_PROXY applies.")
	d.Int(&port, "fs.oss.proxy.port", "Port of the proxy.").Default("80").Min(1).Max(65535)
	d.String(&user, "fs.oss.proxy.username", "User at the proxy.")
	d.Password(&password, "fs.oss.proxy.password", "Password at the proxy.")
	d.Rule(func() {
		if host == "" {
			return
		}
		var err error
		if h.proxy, err = parseProxy("http://"+net.JoinHostPort(host, strconv.Itoa(port)), user, password); err != nil {
			d.Reject("fs.oss.proxy.host", "expected a bare host name")
		}
	})
}

// s3Endpoint turns an endpoint of OSS into that of its S3 interface.
func s3Endpoint(text string, secure bool) (endpoint, region string, err error) {
	if text == "" {
		return "", "", nil
	}
	scheme := "http"
	if secure {
		scheme = "https"
	}
	u, ok := parseHTTP(strings.ToLower(text), scheme)
	if !ok || u.User != nil || strings.Trim(u.Path, "/") != "" || net.ParseIP(u.Hostname()) != nil {
		return "", "", errors.New("expected a host name such as oss-cn-hangzhou.aliyuncs.com; the bucket's name goes before it")
	}
	host := strings.TrimPrefix(u.Hostname(), "s3.")
	label, _, _ := strings.Cut(host, ".")
	region, named := strings.CutPrefix(strings.TrimSuffix(label, "-internal"), "oss-")
	if strings.HasSuffix(host, ".aliyuncs.com") {
		if !named {
			return "", "", errors.New("expected a region's endpoint, such as oss-cn-hangzhou.aliyuncs.com, without the bucket's name")
		}
		u.Host = "s3." + strings.TrimPrefix(u.Host, "s3.")
	}
	if !named || strings.HasPrefix(region, "accelerate") {
		region = anyRegion
	}
	return u.Scheme + "://" + u.Host, region, nil
}
