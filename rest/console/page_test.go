package console

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/mux"

	"github.com/millrace-cdc/millrace/rest/internal/web"
)

func TestThePageAndAllThatItLinksToAreServed(t *testing.T) {
	serve := func(handle web.Handler, target, file string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		r := mux.SetURLVars(httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil), map[string]string{"file": file})
		reply, err := handle(&web.Request{Request: r})
		if refusal, ok := errors.AsType[*web.Error](err); ok {
			reply = refusal.Reply()
		}
		reply.Write(w, r)
		return w
	}
	if w := serve(indexPage, "/millrace?a=/", ""); w.Code != http.StatusFound || w.Header().Get("Location") != "millrace/" {
		t.Errorf("without the final slash: %d %v", w.Code, w.Header())
	}
	page := serve(indexPage, "/millrace/", "")
	links := regexp.MustCompile(`(?:href|src)="page/(.+?)"`).FindAllStringSubmatch(page.Body.String(), -1)
	if len(links) != 3 || page.Header().Get("Content-Security-Policy") != contentPolicy {
		t.Errorf("the page is %v %s", page.Header(), page.Body)
	}
	for _, link := range links {
		if w := serve(pageFile, "/millrace/page/"+link[1], link[1]); w.Code != http.StatusOK {
			t.Errorf("%s: %d", link[1], w.Code)
		}
	}
	for _, name := range []string{"absent.js", "..%2Fconsole.go"} {
		if w := serve(pageFile, "/millrace/page/"+name, name); w.Code != http.StatusNotFound {
			t.Errorf("%s: %d", name, w.Code)
		}
	}
}

func TestTheBundleWasMadeFromTheseSources(t *testing.T) {
	files := []string{"bundle.mjs", "package-lock.json", "tsconfig.json"}
	for _, folder := range []string{"src", "../page"} {
		err := fs.WalkDir(os.DirFS("web/"+folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, folder+"/"+name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	unmatched := slices.Collect(strings.Lines(readFile(t, "web/bundle.sha256")))
	for _, file := range files {
		at := slices.Index(unmatched, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(readFile(t, "web/"+file))), file))
		if at < 0 {
			t.Fatalf("web/%s has changed since the bundle was made; run make console", file)
		}
		unmatched = slices.Delete(unmatched, at, at+1)
	}
	if len(unmatched) > 0 {
		t.Errorf("the bundle was made from files that are gone; run make console:\n%s", unmatched)
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
