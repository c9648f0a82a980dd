package ddl

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/charset"
)

// mayRecode reports whether the server may read a string as other characters than the client meant.
// An introducer names the charset of the client's bytes. Without one, they pass through the connection's charset.
func mayRecode(text, prefix string, ctx Context) bool {
	client, connection := cmp.Or(ctx.LiteralCharsets[0], "utf8mb4"), cmp.Or(ctx.LiteralCharsets[1], "utf8mb4")
	name, isIntroducer := strings.CutPrefix(strings.ToLower(prefix), "_")
	switch {
	case name == "n":
		name, isIntroducer = "utf8mb3", true
	case !isIntroducer:
		name = connection
	}
	from, knowsClient := charset.ByName(client)
	to, known := charset.ByName(name)
	switch {
	case !knowsClient || !known || unitSize(to.Name()) > 1:
		return true
	case isIntroducer && name == "binary": // The column's charset then says what the bytes are.
		return text != ""
	case client == "binary", name == "binary":
		return !isASCII(text)
	case isIntroducer:
		return shownAs(to.Name(), string(from.Encode(text))) != text
	}
	return to.Fit(from.Fit(text)) != text
}

// mayRecodeBytes is for a column of bytes, which gets a string in the session's charset and not as the UTF-8 that is kept here.
func mayRecodeBytes(text string, ctx Context) bool {
	isOther := func(name string) bool { return name != "" && !strings.HasPrefix(name, "utf8") }
	return !isASCII(text) && slices.ContainsFunc(ctx.LiteralCharsets[:], isOther)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
