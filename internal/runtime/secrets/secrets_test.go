package secrets_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/secrets"
)

const hash = "column.mask.hash.SHA-256.with.salt."

type changes = map[string]*string

var masker = secrets.NewMasker("phrase", "old.Phrase")

// secretSettings has hush wherever a secret can be.
var secretSettings = connect.Props{
	"Phrase ": "hush", "transforms.unlisted.old.phrase": "hush", "database.password": "hush", "database.paſſword": "hush", "aws.secret.access.key": "hush",
	"fs.oss.accessKeySecret": "hush", "schema.history.internal.consumer.ssl.keystore.key": "hush", "value.converter.request.header.X-Key": "hush",
	"producer.override.sasl.jaas.config": `PlainLoginModule required username="u" password="hush";`, "login": `M required password = "a \" hush";`,
	"value.converter.basic.auth.user.info": "u:hush", "s3.proxy.url": "http://u:hush/1 2@proxy", "store.url": "u:hush@minio:9000",
	"url": "jdbc:mysql://db?user=u&password=hush&x=1", "hook": "https://hush@example.com/a?token=hush",
	"value.converter.schema.registry.url": "https://u:a@hush@one,https://u@corp:hush@two,https://three:8081",
	"iceberg.catalog.credential":          "id:hush", "iceberg.catalog.header.X-Id": "hush", "iceberg.catalog.client.security-token": "hush",
	hash + "hush": "a.b.c", hash + "hush.too": "a.b.d", "column.mask.hash.v2.MD5.with.salt.hush": "a.b.e",
}

var plainSettings = connect.Props{
	"key.converter": "JsonConverter", "message.key.columns": "a:b", "fs.oss.endpoint": "http://oss:9000/", "database.user": "u", "owner": "ops:a@example.com",
	"database.hostname": "db", "transforms.token.fields": "password", "transforms.token.replacement": secrets.Mask, "s3.credentials.provider.class": "Own",
	"value.converter.basic.auth.credentials.source": "USER_INFO", "snapshot.select.statement.overrides.shop.tokens": "SELECT 1",
	"iceberg.catalog.token-refresh-enabled": "true", "iceberg.catalog.client.credentials-provider": "Own",
}

var stored = plainSettings.With(secretSettings)

func TestAMaskedConfigHasNoSecretAndAllTheRest(t *testing.T) {
	masked := masker.Config(stored)
	if text := fmt.Sprint(masked); strings.Contains(text, "hush") || len(masked) != len(stored) {
		t.Error(text)
	}
	for key, want := range plainSettings.With(connect.Props{
		"value.converter.schema.registry.url": "https://u:[hidden]@one,https://u@corp:[hidden]@two,https://three:8081",
		"url":                                 "jdbc:mysql://db?user=u&password=[hidden]&x=1", "column.mask.hash.v2.MD5.with.salt.[hidden]": "a.b.e",
	}) {
		if masked[key] != want {
			t.Errorf("%s is %q, want %q", key, masked[key], want)
		}
	}
	if again := masker.Config(masked); !maps.Equal(again, masked) {
		t.Errorf("masked twice: %v", again)
	}
}

func TestAnyConfigSurvivesBeingReadAndWrittenBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := connect.Props{}
		for _, key := range rapid.SliceOf(rapid.SampledFrom(slices.Sorted(maps.Keys(stored)))).Draw(t, "keys") {
			secret := "hush" + rapid.StringMatching(`[a-z0-9@:/.%é]{0,6}`).Filter(func(s string) bool { return !strings.Contains(s, "://") }).Draw(t, "secret")
			if key == "hook" {
				secret = "hush"
			}
			config[strings.ReplaceAll(key, "hush", secret)] = strings.ReplaceAll(stored[key], "hush", secret)
		}
		masked := masker.Config(config)
		restored, problems := masker.Restore(masked, config)
		if strings.Contains(fmt.Sprint(masked), "hush") || len(problems) > 0 || !maps.Equal(restored, config) {
			t.Fatalf("shown as %q, restored as %q with %v", masked, restored, problems)
		}
	})
}

func TestMasksAreRefusedBesideAnotherDestination(t *testing.T) {
	for key, refused := range map[string]bool{
		"database.hostname": true, "database.port": true, "database.user": true, "connector.class": true, "database.ssl.mode": true, "database.ſſl.mode": true,
		"database.sslMode": true, "fs.oss.endpoint": true, "s3.region": true, "s3.credentials.provider.class": true, "aws.access.key.id": true, "value.converter": true,
		"producer.override.bootstrap.servers": true, "producer.override.security.protocol": true, "fs.oss.connection.secure.enabled": true,
		"value.converter.schema.registry.ssl.truststore.certificates": true, "database.socksProxyHost": true, "secret.store.url": true, "transforms.unlisted.type": true,

		"table.include.list": false, "flush.size": false, "transforms": false, "transforms.users.type": false, "exactly.once.support": false,
		"database.password": false, "producer.override.sasl.jaas.config": false, "snapshot.select.statement.overrides.shop.users": false, hash + "hush.new": false,
	} {
		sent := masker.Config(stored)
		sent[key] = "other"
		put, putProblems := masker.Restore(sent, stored)
		patched, patchProblems := masker.Patch(stored, changes{key: new("other")}, false)
		if (len(putProblems) > 0) != refused || (len(patchProblems) > 0) != refused || strings.Contains(fmt.Sprint(putProblems, patchProblems), "hush") {
			t.Errorf("%s: a PUT has %v, and a PATCH %v", key, putProblems, patchProblems)
		}
		if !refused && (!maps.Equal(put, patched) || put[key] != "other" || put["Phrase "] != "hush") {
			t.Errorf("%s: a PUT gives %v, and a PATCH %v", key, put, patched)
		}
		if _, problems := masker.Patch(stored, changes{key: new("other")}, true); len(problems) > 0 {
			t.Errorf("%s: an admin's PATCH has %v", key, problems)
		}
	}
	login := connect.Props{"database.hostname": "db", "database.password": "hush", "database.ssl.mode": "verify_ca"}
	if _, problems := masker.Patch(login, changes{"database.ssl.mode": nil}, false); len(problems) != 1 {
		t.Errorf("TLS is removed with %v", problems)
	}
	if _, problems := masker.Patch(login, changes{"database.hostname": new("other"), "database.password": new("hush")}, false); len(problems) > 0 {
		t.Errorf("the secret is sent along, and %v", problems)
	}
}

func TestAMaskThatStandsForNothingIsRefused(t *testing.T) {
	for key, value := range map[string]string{
		"new.password": secrets.Mask, "database.password": secrets.Mask + "1", "s3.proxy.url": "http://u:[hidden]@elsewhere", "new": "http://u:[hidden]@proxy",
		"producer.override.sasl.jaas.config": `M required password="[hidden]";`, hash + "[hidden-3]": "x", "column.mask.hash.MD5.with.salt.[hidden]": "a.b.c",
	} {
		for _, config := range []connect.Props{stored, nil} {
			_, problems := masker.Restore(connect.Props{key: value}, config)
			if len(problems) != 1 || problems[0].Key != key || !strings.Contains(problems[0].Reason, "send the") {
				t.Errorf("%s=%s: %v", key, value, problems)
			}
		}
	}
}

func TestEachSaltStaysWithItsColumns(t *testing.T) {
	config := connect.Props{hash + "one": "a", hash + "two": "b"}
	for shown, columns := range masker.Config(config) {
		key := map[string]string{"a": hash + "one", "b": hash + "two"}[columns]
		if got, _ := masker.Patch(config, changes{shown: new("z")}, false); !maps.Equal(got, config.With(connect.Props{key: "z"})) {
			t.Errorf("editing %s gives %v", shown, got)
		}
		if got, _ := masker.Patch(config, changes{shown: nil}, false); len(got) != 1 || got[key] != "" {
			t.Errorf("removing %s gives %v", shown, got)
		}
		// The other salt has gone since the config was read, so this one's number may have changed.
		alone := connect.Props{key: columns}
		if got, problems := masker.Restore(connect.Props{shown: columns}, alone); !maps.Equal(got, alone) {
			t.Errorf("%s is restored as %v, %v", shown, got, problems)
		}
	}
}

func TestAPatchChangesOneKeyAndCanBeRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		stored  connect.Props
		changes changes
		want    connect.Props
	}{
		"replacing another spelling": {connect.Props{"topics": "a"}, changes{" Topics": new("b")}, connect.Props{" Topics": "b"}},
		"mending a spelling":         {connect.Props{"Topics": "a"}, changes{"Topics": nil, "topics": new("a")}, connect.Props{"topics": "a"}},
		"replacing one of two":       {connect.Props{"db.T": "a", "db.t": "b"}, changes{"db.t": new("c")}, connect.Props{"db.T": "a", "db.t": "c"}},
		"removing one of two":        {connect.Props{"db.T": "a", "db.t": "b"}, changes{"db.t": nil}, connect.Props{"db.T": "a"}},
	} {
		got := c.stored
		for round := range 2 {
			got, _ = masker.Patch(got, c.changes, false)
			if !maps.Equal(got, c.want) {
				t.Errorf("%s, round %d: got %q, want %q", name, round+1, got, c.want)
			}
		}
	}
}

func TestATasksCopiesOfSecretsAreMasked(t *testing.T) {
	now, before := connect.Props{"phrase": "hush-new", "url": "http://u:hush-url@h", "topic": "t"}, connect.Props{"phrase": "hush-old"}
	task := now.With(connect.Props{"a": "x hush-new", "b": "hush-old", "c": "hush-url", "task": "0"})
	if got := masker.Task(task, now, before); strings.Contains(fmt.Sprint(got), "hush") || got["topic"] != "t" || got["task"] != "0" {
		t.Error(got)
	}
}

func TestTextLosesSecretsAndNothingElse(t *testing.T) {
	config := connect.Props{
		"database.user": "shop", "database.password": "shop", "phrase": `hush"quote`, "a.token": "port", "c.token": "${env:TOKEN}", "b.token": "hush-guessed", "tasks.max": "first,hush-guessed,third", "s3.proxy.url": "http://u:hush%2Fslash@proxy",
		"aws.access.key.id": "millrace", "sasl.jaas.config": `M required password="hush-jaas";`, "basic.auth.user.info": "u:hush-info", hash + "hush-salt": "a",
	}
	for text, want := range map[string]string{
		`invalid value "hush\"quote", or hush"quote`:  `invalid value "[hidden]", or [hidden]`,
		"hush-jaas hush-info hush/slash xhush-salty":  "[hidden] [hidden] [hidden] x[hidden]y",
		"GET https://a:other@host/x failed":           "GET https://a:[hidden]@host/x failed",
		hash + "other: bad":                           hash + "[hidden]: bad",
		"Access denied for user 'shop'; see a report": "",
		"invalid value: first,hush-guessed,third":     "",
		"cannot resolve ${env:TOKEN}":                 "",
		"expected " + hash + "SALT":                   "",
		"run millrace verify, or GET /millrace/":      "",
	} {
		if got := masker.Text(text, config); got != want && (want != "" || got != text) {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

// The console reads every connector's config every two seconds.
func BenchmarkMaskingAConfig(b *testing.B) {
	config := connect.Props{"database.password": "hush"}
	for i := range 40 {
		config[fmt.Sprint("schema.history.internal.setting.", i)] = "io.debezium.connector.mysql.MySqlConnector"
	}
	for b.Loop() {
		masker.Config(config)
	}
}
