package reference_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("../..")

	codeBlock    = regexp.MustCompile("(?ms)^```.*?^```$")
	inlineCode   = regexp.MustCompile("`[^`\n]*`")
	link         = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	quotedTest   = regexp.MustCompile("`(Test\\w+)`")
	declaredTest = regexp.MustCompile(`\nfunc (Test\w+)`)
	// docsPath does not match inside a URL or a longer path, except after "../".
	docsPath = regexp.MustCompile(`(?:\.\./|[^/\w])(docs/[\w./-]*\w)`)
)

func TestEveryLinkInMarkdownResolves(t *testing.T) {
	checked := 0
	for _, page := range filesEndingIn(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(withoutCodeBlocks(t, page), ""), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			checked++
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if !exists(target) {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, match[1])
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d links were found", checked)
	}
}

func TestEveryPageThatGoCodeNamesExists(t *testing.T) {
	checked := 0
	for _, file := range filesEndingIn(t, ".go") {
		for _, match := range docsPath.FindAllStringSubmatch(read(t, file), -1) {
			checked++
			if !exists(match[1]) {
				t.Errorf("%s names %s, which does not exist", file, match[1])
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d paths were found", checked)
	}
}

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	declared := map[string]bool{}
	for _, file := range filesEndingIn(t, "_test.go") {
		for _, match := range declaredTest.FindAllStringSubmatch(read(t, file), -1) {
			declared[match[1]] = true
		}
	}
	checked := 0
	for _, page := range filesEndingIn(t, ".md") {
		for _, match := range quotedTest.FindAllStringSubmatch(read(t, page), -1) {
			checked++
			if !declared[match[1]] {
				t.Errorf("%s names %s, which does not exist", page, match[1])
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d names were found", checked)
	}
}

// filesEndingIn lists the repository's files, without hidden folders, the output of make dist and what npm installs.
func filesEndingIn(t *testing.T, suffix string) (files []string) {
	t.Helper()
	check(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || name == "dist" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, suffix) {
			files = append(files, name)
		}
		return nil
	}))
	return files
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(withoutCodeBlocks(t, page), -1) {
		words := notInAnchors.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func withoutCodeBlocks(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	check(t, err)
	return string(text)
}

func exists(name string) bool {
	_, err := fs.Stat(repository, name)
	return err == nil
}
