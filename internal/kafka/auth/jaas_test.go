package auth

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJAASAsPeopleWriteIt(t *testing.T) {
	for options, want := range map[string]string{
		` required username="u" password="p";`:                                  "p",
		"\r\n  REQUIRED\r\n  password = \"p\"\r\n  username = \"u\" ;\r\n":      "p",
		` required username='u' password='p"q' serviceName="kafka"`:             `p"q`,
		` required username=u password=12345;`:                                  "12345",
		` required username=u password=ab/+c==;`:                                "ab/+c==",
		` required username="u"password="a;b //c /*d*/ e=f";`:                   "a;b //c /*d*/ e=f",
		" required /* password=\"old\" */ username=u // x\n password=p; // end": "p",
		` required username="u" password="\"\\\t\101\0\q\8é\é";`:                "\"\\\tA\x00q8éé",
	} {
		var l login
		if err := l.readJAAS("shaded.org.apache.kafka.common.security.plain.PlainLoginModule" + options); err != nil || l.user != "u" || l.password != want {
			t.Errorf("%q: got %q and %q, %v", options, l.user, l.password, err)
		}
	}
}

func TestAnyQuotedPasswordSurvives(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\\\"';/* =\n07n"))), 1, -1, -1).Draw(t, "password")
		var l login
		if err := l.readJAAS(`ScramLoginModule required password="` + escape.Replace(password) + `" username="u";`); err != nil || l.password != password {
			t.Fatalf("got %q, %v", l.password, err)
		}
	})
}
