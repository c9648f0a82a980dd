package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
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

// Reload loads the page again.
func (b *Browser) Reload(t testing.TB) {
	t.Helper()
	check(t, b.driver.Command(t.Context(), http.MethodPost, "/refresh", struct{}{}, nil))
}

// OpenTab goes to a new tab, which is closed when the test ends. The function that it returns goes back to that tab.
func (b *Browser) OpenTab(t testing.TB) (activate func()) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	var opener string
	var tab struct{ Handle string }
	check(t, b.driver.Command(ctx, http.MethodGet, "/window", nil, &opener))
	check(t, b.driver.Command(ctx, http.MethodPost, "/window/new", map[string]string{"type": "tab"}, &tab))
	goTo := func(handle string) {
		check(t, b.driver.Command(ctx, http.MethodPost, "/window", map[string]string{"handle": handle}, nil))
	}
	t.Cleanup(func() {
		goTo(tab.Handle)
		check(t, b.driver.Command(ctx, http.MethodDelete, "/window", nil, nil))
		goTo(opener)
	})
	goTo(tab.Handle)
	return func() { goTo(tab.Handle) }
}

// Emulate gives the tab a screen of that size, and the colour scheme "light" or "dark".
func (b *Browser) Emulate(t testing.TB, width, height int, scheme string) {
	t.Helper()
	for command, params := range map[string]map[string]any{
		"Emulation.setDeviceMetricsOverride": {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false},
		"Emulation.setEmulatedMedia":         {"features": []map[string]string{{"name": "prefers-color-scheme", "value": scheme}}},
	} {
		check(t, b.driver.Command(t.Context(), http.MethodPost, "/goog/cdp/execute", map[string]any{"cmd": command, "params": params}, nil))
	}
}

// find returns WebDriver's reference to an element, which is an object with one member.
func (b *Browser) find(ctx context.Context, selector string) (reference map[string]string, err error) {
	err = b.driver.Command(ctx, http.MethodPost, "/element", map[string]string{"using": "css selector", "value": selector}, &reference)
	return reference, err
}

func (b *Browser) onElement(ctx context.Context, selector, method, command string, body, out any) error {
	found, err := b.find(ctx, selector)
	for _, id := range found {
		return b.driver.Command(ctx, method, "/element/"+id+command, body, out)
	}
	return errors.Join(errors.New(selector+" is not on the page"), err)
}

// Click clicks an element once it is enabled.
func (b *Browser) Click(t testing.TB, selector string) {
	t.Helper()
	Eventually(t, func() error {
		return b.onElement(t.Context(), selector+`:not(:disabled, [aria-disabled="true"])`, http.MethodPost, "/click", struct{}{}, nil)
	})
}

// Type replaces a field's text, key by key.
func (b *Browser) Type(t testing.TB, selector, text string) {
	t.Helper()
	const selectAll = "\ue009a\ue000" // Ctrl-A, and then no modifier
	Eventually(t, func() error {
		return b.onElement(t.Context(), selector, http.MethodPost, "/value", map[string]string{"text": selectAll + KeyBackspace + text}, nil)
	})
}

// The keys that have no character, for Press.
const (
	KeyBackspace = "\ue003"
	KeyTab       = "\ue004"
	KeyEnter     = "\ue007"
	KeyEscape    = "\ue00c"
	KeyDown      = "\ue015"
)

type input = map[string]any

func (b *Browser) perform(ctx context.Context, device string, inputs ...input) error {
	return b.driver.Command(ctx, http.MethodPost, "/actions", input{"actions": []input{{"type": device, "id": device, "actions": inputs}}}, nil)
}

// Press presses keys, wherever the focus is.
func (b *Browser) Press(t testing.TB, keys string) {
	t.Helper()
	var inputs []input
	for _, key := range keys {
		inputs = append(inputs, input{"type": "keyDown", "value": string(key)}, input{"type": "keyUp", "value": string(key)})
	}
	check(t, b.perform(t.Context(), "key", inputs...))
}

// Point rests the pointer on an element.
func (b *Browser) Point(t testing.TB, selector string) {
	t.Helper()
	Eventually(t, func() error {
		element, err := b.find(t.Context(), selector)
		if err != nil {
			return err
		}
		return b.perform(t.Context(), "pointer", input{"type": "pointerMove", "origin": element, "x": 0, "y": 0})
	})
}

// ClickInPlace clicks whatever is under the pointer. Two times make a double click.
func (b *Browser) ClickInPlace(t testing.TB, times int) {
	t.Helper()
	click := []input{{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}}
	check(t, b.perform(t.Context(), "pointer", slices.Repeat(click, times)...))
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
