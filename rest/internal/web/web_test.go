package web

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/connectapi"
)

func newRequest(t *testing.T, target string, body io.Reader) *Request {
	return &Request{Request: httptest.NewRequestWithContext(t.Context(), http.MethodPut, target, body)}
}

func statusOf(err error) int {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	return 0
}

func TestABodyIsLimitedWhetherOrNotItsLengthIsDeclared(t *testing.T) {
	for name, c := range map[string]struct {
		body io.Reader
		want int
	}{
		"declared":   {strings.NewReader("12345"), 413},
		"undeclared": {iotest.OneByteReader(strings.NewReader("12345")), 413},
		"broken off": {iotest.ErrReader(io.ErrUnexpectedEOF), 408},
	} {
		if err := newRequest(t, "/", c.body).ReadBody(httptest.NewRecorder(), 4); statusOf(err) != c.want {
			t.Errorf("%s: got %v, want status %d", name, err, c.want)
		}
	}
	r := newRequest(t, "/", strings.NewReader("1234"))
	err := r.ReadBody(httptest.NewRecorder(), 4)
	if again, _ := io.ReadAll(r.Body); err != nil || string(r.RawBody) != "1234" || string(again) != "1234" {
		t.Errorf("a body at the limit gives %q, then %q, and %v", r.RawBody, again, err)
	}
}

func TestDecodingExplainsWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json; charset=utf-8", "\uFEFF[1]", ""},
		{"", "[1]", ""},
		{"application/x-www-form-urlencoded", "[1]", "send the header Content-Type"},
		{"", "[\"\xff\"]", "not UTF-8"},
		{"", "[\n1,\n]", "in line 3. Expected numbers."},
		{"", "{}", "wrong shape. Expected numbers."},
	} {
		r := newRequest(t, "/", nil)
		r.Header.Set("Content-Type", c.contentType)
		r.RawBody = []byte(c.body)
		var numbers []int
		err := r.Decode(&numbers, "numbers")
		if c.want == "" && (err != nil || len(numbers) != 1) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q: got %v, %v; want %q", c.body, numbers, err, c.want)
		}
	}
}

func TestThePathAndTheQueryAreReadAsJavaReadsThem(t *testing.T) {
	r := newRequest(t, "/?a=TRUE&b=1&c", nil)
	if !r.Flag("a", false) || r.Flag("b", true) || r.Flag("c", true) || !r.Flag("absent", true) {
		t.Error("a flag is misread")
	}
	r.SentConfig = connect.Props{"name": "sent"}
	if r.Subject() != "sent" {
		t.Errorf("the subject of a request without a connector in its path is %q", r.Subject())
	}
	escaped := strings.TrimPrefix(connectapi.Path("a/b c", ""), "/connectors/")
	r.Request = mux.SetURLVars(r.Request, map[string]string{"connector": escaped, "task": "2"})
	if id, err := r.Task(); err != nil || id.String() != "a/b c-2" || r.Subject() != "a/b c" {
		t.Errorf("the task is %v, %v, and the subject %q", id, err, r.Subject())
	}
}

func TestAReplyHasItsHeaders(t *testing.T) {
	write := func(reply Reply) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		reply.Write(w, newRequest(t, "https://worker:8443/", nil).Request)
		return w
	}
	if w := write(Reply{Status: 201, Location: "/connectors/c"}); w.Code != 201 || w.Body.Len() > 0 || w.Header().Get("Location") != "https://worker:8443/connectors/c" {
		t.Errorf("got %d %v %s", w.Code, w.Header(), w.Body)
	}
	w := write(Errorf(401, "<no>").Reply())
	if w.Code != 401 || w.Body.String() != `{"error_code":401,"message":"<no>"}`+"\n" ||
		w.Header().Get("WWW-Authenticate") == "" || w.Header().Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("got %d %v %s", w.Code, w.Header(), w.Body)
	}
}
