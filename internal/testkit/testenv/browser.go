package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// Browser is headless Chromium. Its methods find elements by CSS selector, and wait for them.
type Browser struct{ driver *servers.Browser }

// StartBrowser starts a browser for this test alone.
func StartBrowser(t testing.TB, width, height int) *Browser {
	t.Helper()
	driver, err := servers.StartBrowser(t.Context(), width, height)
	check(t, err)
	own(t, driver.Process)
	t.Cleanup(func() { check(t, driver.Command(context.WithoutCancel(t.Context()), http.MethodDelete, "", nil, nil)) })
	return &Browser{driver}
}

// Open loads a page.
func (b *Browser) Open(t testing.TB, url string) {
	t.Helper()
	check(t, b.driver.Command(t.Context(), http.MethodPost, "/url", map[string]string{"url": url}, nil))
}

func (b *Browser) onElement(ctx context.Context, selector, method, command string, body, out any) error {
	var found map[string]string
	err := b.driver.Command(ctx, http.MethodPost, "/element", map[string]string{"using": "css selector", "value": selector}, &found)
	for _, id := range found {
		return b.driver.Command(ctx, method, "/element/"+id+command, body, out)
	}
	return errors.Join(errors.New(selector+" is not on the page"), err)
}

// Click clicks an element once it is enabled.
func (b *Browser) Click(t testing.TB, selector string) {
	t.Helper()
	Eventually(t, func() error {
		return b.onElement(t.Context(), selector+":not(:disabled)", http.MethodPost, "/click", struct{}{}, nil)
	})
}

// Type replaces a field's text, key by key.
func (b *Browser) Type(t testing.TB, selector, text string) {
	t.Helper()
	Eventually(t, func() error {
		return errors.Join(b.onElement(t.Context(), selector, http.MethodPost, "/clear", struct{}{}, nil),
			b.onElement(t.Context(), selector, http.MethodPost, "/value", map[string]string{"text": text}, nil))
	})
}

// AwaitText waits until an element shows all the given texts.
func (b *Browser) AwaitText(t testing.TB, selector string, texts ...string) {
	t.Helper()
	Eventually(t, func() error {
		var shown string
		err := b.onElement(t.Context(), selector, http.MethodGet, "/text", nil, &shown)
		for _, text := range texts {
			if err == nil && !strings.Contains(shown, text) {
				err = fmt.Errorf("%s does not show %q, but: %s\n%s", selector, text, shown, b.Complaints(t))
			}
		}
		return err
	})
}

// Evaluate returns the value of a JavaScript expression, once any promise has settled.
func (b *Browser) Evaluate(t testing.TB, expression string) (value any) {
	t.Helper()
	check(t, b.driver.Command(t.Context(), http.MethodPost, "/execute/sync", map[string]any{"script": "return " + expression, "args": []any{}}, &value))
	return value
}

// Complaints returns the script errors and policy violations that the browser has logged since the last call.
func (b *Browser) Complaints(t testing.TB) (complaints []string) {
	t.Helper()
	var entries []struct{ Level, Source, Message string }
	check(t, b.driver.Command(t.Context(), http.MethodPost, "/se/log", map[string]string{"type": "browser"}, &entries))
	for _, entry := range entries {
		if entry.Level == "SEVERE" && entry.Source != "network" {
			complaints = append(complaints, entry.Message)
		}
	}
	return complaints
}

// Screenshot returns the window as a PNG.
func (b *Browser) Screenshot(t testing.TB) (png []byte) {
	t.Helper()
	check(t, b.driver.Command(t.Context(), http.MethodGet, "/screenshot", nil, &png))
	return png
}
