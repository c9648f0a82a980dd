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
		entry, err := parseJAAS("shaded.org.apache.kafka.common.security.plain.PlainLoginModule" + options)
		if err != nil || entry.options["username"] != "u" || entry.options["password"] != want {
			t.Errorf("%q: got %q, %v", options, entry.options, err)
		}
	}
}

func TestAnyQuotedPasswordSurvives(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\\\"';/* =\n07n"))), 1, -1, -1).Draw(t, "password")
		entry, err := parseJAAS(`ScramLoginModule required password="` + escape.Replace(password) + `" username="u";`)
		if err != nil || entry.options["password"] != password {
			t.Fatalf("got %q, %v", entry.options, err)
		}
	})
}
