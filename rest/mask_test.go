package rest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestReadersSeeNoSecretAndAllTheRest(t *testing.T) {
	declared := []connect.KeyInfo{{Name: "phrase", Aliases: []string{"old.phrase"}, Type: connect.ConfigPassword}}
	secrets := connect.Props{
		"Phrase ": "hush", "old.phrase": "hush", "database.password": "hush", "aws.secret.access.key": "hush", "fs.oss.accessKeySecret": "hush",
		"producer.override.sasl.jaas.config": "hush", "schema.history.internal.consumer.ssl.keystore.key": "hush",
		"value.converter.basic.auth.user.info": "u:hush", "s3.proxy.url": "http://u:hush@proxy", "url": "jdbc:mysql://db?user=u&password=hush&x=1",
		"value.converter.schema.registry.url":     "https://u:a@hush@one,https://u@corp:hush@two",
		"column.mask.hash.SHA-256.with.salt.hush": "a.b.c",
	}
	if masked := fmt.Sprint(maskSecrets(secrets, declared)); strings.Contains(masked, "hush") || !strings.Contains(masked, "@proxy") {
		t.Error(masked)
	}
	plain := connect.Props{"key.converter": "JsonConverter", "message.key.columns": "a:b", "store.url": "http://minio:9000/", "database.user": "u"}
	if masked := maskSecrets(plain, declared); !maps.Equal(masked, plain) {
		t.Error(masked)
	}
}
